package reference

import (
	"cmp"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

func serviceOf(content map[string]any) *Service {
	spec := decode[corev1.ServiceSpec](content, "spec")
	service := &Service{
		Selector: spec.Selector,
		Direct:   spec.ClusterIP == corev1.ClusterIPNone || spec.Type == corev1.ServiceTypeExternalName,
		Exposed:  spec.Type == corev1.ServiceTypeLoadBalancer || spec.Type == corev1.ServiceTypeNodePort,
	}
	for _, port := range spec.Ports {
		target := cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
		service.Ports = append(service.Ports, Port{
			Name: port.Name, Number: port.Port, Protocol: string(cmp.Or(port.Protocol, corev1.ProtocolTCP)),
			Target: target.String(),
		})
	}
	return service
}

func readService(r *reading) {
	readLabels(r)
	r.Service = serviceOf(r.content)
	selector := labels.Set(r.Service.Selector).String()
	r.selectsPods("selector", selector, "")
	for _, port := range r.Service.Ports {
		// A container need not declare a port that is given by its number.
		if !isNumber(port.Target) {
			r.selectsPods("targetPort", selector, port.Target)
		}
	}
}

func isNumber(port string) bool {
	_, err := strconv.Atoi(port)
	return err == nil
}

// is takes a port's name or its number.
func (p Port) is(port string) bool { return port == p.Name || port == strconv.Itoa(int(p.Number)) }

func hasPort(ports []Port, port string) bool {
	return port == "" || slices.ContainsFunc(ports, func(p Port) bool { return p.is(port) })
}

func readIngress(r *reading) {
	spec := decode[networkingv1.IngressSpec](r.content, "spec")
	if spec.IngressClassName != nil {
		r.name(Reference{Field: "ingressClassName", To: keyOf("IngressClass.networking.k8s.io", "", *spec.IngressClassName)})
	}
	backends := []*networkingv1.IngressBackend{spec.DefaultBackend}
	for _, rule := range spec.Rules {
		for _, path := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			backends = append(backends, &path.Backend)
		}
	}
	for _, backend := range backends {
		// With this port, the AWS Load Balancer Controller reads the backend from an annotation.
		if backend != nil && backend.Service != nil && backend.Service.Port.Name != "use-annotation" {
			port := cmp.Or(backend.Service.Port.Name, strconv.Itoa(int(backend.Service.Port.Number)))
			r.name(Reference{Field: "backend", To: r.local("Service", backend.Service.Name), Port: port})
		}
	}
	for _, tls := range spec.TLS {
		r.certificate("tls", r.Namespace, tls.SecretName)
	}
}

// certificate names a TLS Secret, which cert-manager creates if the object has one of its annotations.
func (r *reading) certificate(field, namespace, name string) {
	for _, annotation := range []string{"cert-manager.io/issuer", "cert-manager.io/cluster-issuer",
		"kubernetes.io/tls-acme"} {
		if textAt(r.content, "metadata", "annotations", annotation) != "" {
			r.makes(keyOf("Secret", namespace, name))
			return
		}
	}
	r.name(Reference{Field: field, To: keyOf("Secret", namespace, name)})
}

// calls reads the Service that the API server calls for a webhook or an aggregated API.
func (r *reading) calls(field string, service map[string]any, need Need) Reference {
	reference := Reference{
		Field: field, To: keyOf("Service", textAt(service, "namespace"), textAt(service, "name")),
		Port: cmp.Or(textAt(service, "port"), "443"), Need: need,
	}
	r.name(reference)
	return reference
}

func readAPIService(r *reading) {
	r.calls("service", object.MapAt(r.content, "spec", "service"), Required)
}

func readWebhooks(r *reading) {
	for _, content := range object.Maps(r.content, "webhooks") {
		// The two kinds of webhook agree in all the fields that are read here.
		w, service := decode[admissionv1.ValidatingWebhook](content), object.MapAt(content, "clientConfig", "service")
		need := Required
		if w.FailurePolicy != nil && *w.FailurePolicy == admissionv1.Ignore {
			need = Wanted
		}
		called := r.calls("webhook "+w.Name, service, need)
		if service != nil && slices.ContainsFunc(w.Rules, coversNewPods) {
			r.PodWebhooks = append(r.PodWebhooks, PodWebhook{
				Name: w.Name, Service: called.To,
				Namespaces: selectorText(w.NamespaceSelector), Pods: selectorText(w.ObjectSelector),
				// A match condition is a program, and may well exempt the webhook's own pods.
				MayBeSkipped: need == Wanted || len(w.MatchConditions) > 0,
			})
		}
	}
}
