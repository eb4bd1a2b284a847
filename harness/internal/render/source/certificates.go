package source

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const (
	injectFrom       = "cert-manager.io/inject-ca-from"
	injectFromSecret = "cert-manager.io/inject-ca-from-secret"
)

// certificates does for one component what cert-manager would, as it is rendered.
type certificates struct {
	*Authority
	// selfSigned serves its cert-manager objects; serving are the certificates that the scenario asks for.
	selfSigned bool
	serving    []scenario.ServingCert
	namespace  string
}

// serve injects the CA into an object, or turns a Certificate into its Secret. An issuer is not kept.
func (c certificates) serve(o object.Object) (_ object.Object, keep bool, err error) {
	if c.selfSigned && o.GroupVersionKind().Group == "cert-manager.io" {
		if o.GetKind() != "Certificate" {
			return o, false, nil
		}
		o, err = c.secretOf(o)
		return o, true, err
	}
	annotated := c.selfSigned && o.GetAnnotations()[injectFrom]+o.GetAnnotations()[injectFromSecret] != ""
	for _, config := range clientConfigs(o) {
		namespace, _, _ := unstructured.NestedString(config, "service", "namespace")
		name, _, _ := unstructured.NestedString(config, "service", "name")
		if annotated || slices.ContainsFunc(c.serving, func(s scenario.ServingCert) bool { return s.Service == namespace+"/"+name }) {
			config["caBundle"] = base64.StdEncoding.EncodeToString(c.bundle())
			delete(config, "insecureSkipTLSVerify") // an APIService may not have both
		}
	}
	return o, true, nil
}

// clientConfigs gives, in place, the parts of an object that say how the API server reaches a Service.
func clientConfigs(o object.Object) []map[string]any {
	var configs []map[string]any
	add := func(content map[string]any, path ...string) {
		field, _, _ := unstructured.NestedFieldNoCopy(content, path...)
		if config, ok := field.(map[string]any); ok {
			configs = append(configs, config)
		}
	}
	switch o.GetKind() {
	case "APIService":
		add(o.Object, "spec")
	case "CustomResourceDefinition":
		add(o.Object, "spec", "conversion", "webhook", "clientConfig")
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		for _, webhook := range object.Maps(o.Object, "webhooks") {
			add(webhook, "clientConfig")
		}
	}
	return configs
}

func (c certificates) secretOf(certificate object.Object) (object.Object, error) {
	name, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")
	commonName, _, _ := unstructured.NestedString(certificate.Object, "spec", "commonName")
	hosts, _, _ := unstructured.NestedStringSlice(certificate.Object, "spec", "dnsNames")
	addresses, _, _ := unstructured.NestedStringSlice(certificate.Object, "spec", "ipAddresses")
	if name == "" {
		return certificate, fmt.Errorf("%s has no secretName", certificate)
	}
	namespace := cmp.Or(certificate.GetNamespace(), c.namespace)
	c.named[namespace+"/"+certificate.GetName()] = true
	secret, err := c.secret(scenario.ServingCert{Pos: certificate.From, Secret: name}, namespace, commonName, append(hosts, addresses...))
	secret.SetLabels(certificate.GetLabels())
	return secret, err
}

func (c certificates) servingSecret(s scenario.ServingCert) (object.Object, error) {
	namespace, name, _ := strings.Cut(s.Service, "/")
	host := name + "." + namespace
	return c.secret(s, namespace, "", []string{name, host, host + ".svc", host + ".svc.cluster.local"})
}

func (c certificates) secret(s scenario.ServingCert, namespace, commonName string, hosts []string) (object.Object, error) {
	pair, err := c.issue(commonName, hosts)
	encode := base64.StdEncoding.EncodeToString
	secret := object.Object{From: s.Pos, Unstructured: &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"namespace": namespace, "name": s.Secret},
		"data": map[string]any{
			cmp.Or(s.Cert, "tls.crt"): encode(pair.cert),
			cmp.Or(s.Key, "tls.key"):  encode(pair.key),
			"ca.crt":                  encode(c.bundle()),
		},
	}}}
	if s.Cert+s.Key == "" {
		secret.Object["type"] = "kubernetes.io/tls"
	}
	return secret, err
}

// checkInjections finds an annotation that names no Certificate. cert-manager would inject nothing, so to go on would hide a fault.
func (c certificates) checkInjections(objects []object.Object, problems *input.Problems) {
	for _, o := range objects {
		if from := o.GetAnnotations()[injectFrom]; c.selfSigned && from != "" && !c.named[from] {
			problems.Add(o.From, "%s takes its CA from Certificate %s, which no component has", o, from)
		}
	}
}
