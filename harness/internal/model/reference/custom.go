package reference

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const (
	gatewayGroup    = ".gateway.networking.k8s.io"
	prometheusGroup = ".monitoring.coreos.com"
)

// customReaders is for the well-known custom kinds. Others are read only by the conventions that operators share.
var customReaders = map[string]func(*reading){
	"ServiceMonitor" + prometheusGroup:             readServiceMonitor,
	"PodMonitor" + prometheusGroup:                 readPodMonitor,
	"PrometheusRule" + prometheusGroup:             (*reading).collectedByPrometheus,
	"Prometheus" + prometheusGroup:                 readPrometheus,
	"PrometheusAgent" + prometheusGroup:            readPrometheus,
	"VMServiceScrape.operator.victoriametrics.com": readServiceMonitor,
	"VMPodScrape.operator.victoriametrics.com":     readPodMonitor,

	"Gateway" + gatewayGroup:           readGateway,
	"HTTPRoute" + gatewayGroup:         readRoute,
	"GRPCRoute" + gatewayGroup:         readRoute,
	"TLSRoute" + gatewayGroup:          readRoute,
	"TCPRoute" + gatewayGroup:          readRoute,
	"IngressRoute.traefik.io":          readTraefikRoute,
	"IngressRoute.traefik.containo.us": readTraefikRoute,

	"Certificate.cert-manager.io":        readCertificate,
	"ExternalSecret.external-secrets.io": readExternalSecret,
	"SealedSecret.bitnami.com":           func(r *reading) { r.makes(r.local("Secret", r.Name)) },

	"ScaledObject.keda.sh":                     readAutoscaler,
	"VerticalPodAutoscaler.autoscaling.k8s.io": func(r *reading) { r.scaleTarget("targetRef", Wanted) },
	"Rollout.argoproj.io":                      readWorkload,

	"Kustomization.kustomize.toolkit.fluxcd.io": readKustomization,
	"HelmRelease.helm.toolkit.fluxcd.io":        readHelmRelease,
	"Application.argoproj.io":                   readApplication,
}

func readCustom(r *reading) {
	if read := customReaders[kindOf(r.Key)]; read != nil {
		read(r)
	} else if r.Namespace != "" {
		r.conventions("spec", object.MapAt(r.content, "spec"))
	}
}

var classFields = map[string]string{
	"storageClassName": "StorageClass.storage.k8s.io", "storageClass": "StorageClass.storage.k8s.io",
	"priorityClassName": "PriorityClass.scheduling.k8s.io",
}

// conventions finds the fields that are named like secretRef or secretName, those that name a class,
// and the addresses of Services.
func (r *reading) conventions(field string, value any) {
	lower := strings.ToLower(field)
	switch value := value.(type) {
	case string:
		if strings.HasSuffix(lower, "secretname") {
			r.name(Reference{Field: field, To: r.local("Secret", value), Need: Optional})
		}
		// An S3 bucket has a storage class too, which is in capitals.
		if kind := classFields[field]; kind != "" && validation.IsDNS1123Subdomain(value) == nil {
			r.name(Reference{Field: field, To: keyOf(kind, "", value), Need: Wanted})
		}
		r.addressesIn(field, value)
	case []any:
		for _, item := range value {
			r.conventions(field, item)
		}
	case map[string]any:
		for _, kind := range []string{"Secret", "ConfigMap"} {
			if strings.HasSuffix(lower, strings.ToLower(kind)+"ref") ||
				strings.HasSuffix(lower, strings.ToLower(kind)+"keyref") {
				need := Presumed
				if isTrueAt(value, "optional") {
					need = Optional
				}
				r.name(Reference{Field: field, To: r.target(kind, value), Key: textAt(value, "key"), Need: need})
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			r.conventions(key, value[key])
		}
	}
}

// target reads a name, and a namespace that defaults to the object's own.
func (r *reading) target(kind string, reference map[string]any) object.Key {
	return keyOf(kind, cmp.Or(textAt(reference, "namespace"), r.Namespace), textAt(reference, "name"))
}

func readServiceMonitor(r *reading) { r.monitor("Service", "endpoints") }

func readPodMonitor(r *reading) { r.monitor("Pod", "podMetricsEndpoints") }

// MonitorSelector gives what a ServiceMonitor or a PodMonitor in a namespace selects.
func MonitorSelector(monitor map[string]any, namespace string) *Selector {
	selector := &Selector{Labels: selectorAt(monitor, "spec", "selector")}
	if !isTrueAt(monitor, "spec", "namespaceSelector", "any") {
		selector.Namespaces = textsAt(monitor, "spec", "namespaceSelector", "matchNames")
		if len(selector.Namespaces) == 0 {
			selector.Namespaces = []string{namespace}
		}
	}
	return selector
}

func (r *reading) monitor(kind, field string) {
	selector := MonitorSelector(r.content, r.Namespace)
	for _, endpoint := range object.Maps(r.content, "spec", field) {
		port := cmp.Or(textAt(endpoint, "port"), textAt(endpoint, "portNumber"))
		r.name(Reference{Field: field, To: keyOf(kind, "", ""), Selector: selector, Port: port})
	}
	r.collectedByPrometheus()
}

// collectedByPrometheus keeps the labels by which a Prometheus picks its monitors and rules.
func (r *reading) collectedByPrometheus() {
	if "."+r.Group == prometheusGroup {
		readLabels(r)
		r.name(Reference{Field: "labels", To: prometheus, Selector: &Selector{}, Need: Presumed})
	}
}

var prometheus = keyOf("Prometheus"+prometheusGroup, "", "")

func readPrometheus(r *reading) {
	r.Collects = map[string]string{}
	for kind, field := range map[string]string{
		"ServiceMonitor": "serviceMonitorSelector", "PodMonitor": "podMonitorSelector", "PrometheusRule": "ruleSelector",
	} {
		if object.MapAt(r.content, "spec", field) != nil {
			r.Collects[kind] = selectorAt(r.content, "spec", field)
		}
	}
	for _, manager := range object.Maps(r.content, "spec", "alerting", "alertmanagers") {
		r.name(Reference{Field: "alertmanagers", To: r.target("Service", manager), Port: textAt(manager, "port"),
			Need: Presumed})
	}
	r.conventions("spec", object.MapAt(r.content, "spec"))
}

func readGateway(r *reading) {
	// A Gateway's controller often creates its own class.
	class := keyOf("GatewayClass"+gatewayGroup, "", textAt(r.content, "spec", "gatewayClassName"))
	r.name(Reference{Field: "gatewayClassName", To: class, Need: Presumed})
	for _, listener := range object.Maps(r.content, "spec", "listeners") {
		r.Keys = append(r.Keys, textAt(listener, "name"))
		for _, certificate := range object.Maps(listener, "tls", "certificateRefs") {
			if cmp.Or(textAt(certificate, "kind"), "Secret") == "Secret" {
				secret := r.target("Secret", certificate)
				r.certificate("certificateRefs", secret.Namespace, secret.Name)
			}
		}
	}
}

func readRoute(r *reading) {
	for _, parent := range object.Maps(r.content, "spec", "parentRefs") {
		if cmp.Or(textAt(parent, "kind"), "Gateway") == "Gateway" {
			gateway := r.target("Gateway"+gatewayGroup, parent)
			r.name(Reference{Field: "parentRefs", To: gateway, Key: textAt(parent, "sectionName")})
		}
	}
	for _, rule := range object.Maps(r.content, "spec", "rules") {
		r.backends("backendRefs", rule)
	}
}

func (r *reading) backends(field string, rule map[string]any) {
	for _, backend := range object.Maps(rule, field) {
		// A name with @ is one that Traefik has from another provider.
		isService := cmp.Or(textAt(backend, "kind"), "Service") == "Service" &&
			!strings.Contains(textAt(backend, "name"), "@")
		if isService && textAt(backend, "weight") != "0" {
			r.name(Reference{Field: field, To: r.target("Service", backend), Port: textAt(backend, "port")})
		}
	}
}

func readTraefikRoute(r *reading) {
	for _, route := range object.Maps(r.content, "spec", "routes") {
		r.backends("services", route)
		for _, middleware := range object.Maps(route, "middlewares") {
			if !strings.Contains(textAt(middleware, "name"), "@") {
				r.name(Reference{Field: "middlewares", To: r.target("Middleware."+r.Group, middleware)})
			}
		}
	}
	r.certificate("tls", r.Namespace, textAt(r.content, "spec", "tls", "secretName"))
}

func readCertificate(r *reading) {
	r.makes(r.local("Secret", textAt(r.content, "spec", "secretName")))
	if cmp.Or(textAt(r.content, "spec", "issuerRef", "group"), r.Group) == r.Group {
		r.provider("issuerRef", "Issuer")
	}
}

func readExternalSecret(r *reading) {
	r.makes(r.local("Secret", cmp.Or(textAt(r.content, "spec", "target", "name"), r.Name)))
	r.provider("secretStoreRef", "SecretStore")
}

// provider reads a field that names an object of the same group: of the given kind, or of its Cluster form.
func (r *reading) provider(field, kind string) {
	namespace := r.Namespace
	if textAt(r.content, "spec", field, "kind") == "Cluster"+kind {
		kind, namespace = "Cluster"+kind, ""
	}
	r.name(Reference{Field: field, To: keyOf(kind+"."+r.Group, namespace, textAt(r.content, "spec", field, "name"))})
}
