package collect

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// The label marks the API server's own groups, which are most of the list.
const aggregatedAPIs = "/apis/apiregistration.k8s.io/v1/apiservices?labelSelector=!kube-aggregator.kubernetes.io/automanaged"

// The few fields that are needed, in place of a dependency on the aggregator.
type apiServiceList struct {
	Items []struct {
		Metadata struct{ Name string }
		Spec     struct {
			Service *struct{ Namespace, Name string }
		}
		Status struct{ Conditions []metav1.Condition }
	}
}

func serviceRef(namespace, name string) evidence.Ref {
	return evidence.Ref{Kind: "Service", Namespace: namespace, Name: name}
}

// endpoints also gives the revision of each webhook configuration.
func (r *reader) endpoints(
	ctx context.Context, named []evidence.Availability, pods podIndex,
) (all []evidence.Endpoint, webhooks map[string]string) {
	var services map[evidence.Ref]evidence.Endpoint
	backedBy := func(ref, service evidence.Ref) evidence.Endpoint {
		if services == nil {
			services = r.services(ctx, pods)
		}
		e := services[service]
		e.Ref = ref
		return e
	}
	for _, a := range named {
		if a.Of.Kind == "Service" {
			all = append(all, backedBy(a.Of, a.Of))
		}
	}
	for _, api := range getJSON[apiServiceList](ctx, r, aggregatedAPIs).Items {
		if s := api.Spec.Service; s != nil {
			e := backedBy(evidence.Ref{Kind: "APIService", Name: api.Metadata.Name}, serviceRef(s.Namespace, s.Name))
			e.Available, e.Reason = false, "not checked yet"
			for _, c := range api.Status.Conditions {
				if c.Type == "Available" {
					e.Available, e.Reason = c.Status == metav1.ConditionTrue, c.Reason
				}
			}
			all = append(all, e)
		}
	}
	webhook := func(name string, config admissionv1.WebhookClientConfig) {
		if s := config.Service; s != nil {
			all = append(all, backedBy(evidence.Ref{Kind: "Webhook", Name: name}, serviceRef(s.Namespace, s.Name)))
		}
	}
	webhooks = map[string]string{}
	admission := r.client.AdmissionregistrationV1()
	for _, c := range list(ctx, r, admission.ValidatingWebhookConfigurations().List, everything).Items {
		webhooks["validating/"+c.Name] = revision(c.ObjectMeta)
		for _, w := range c.Webhooks {
			webhook(w.Name, w.ClientConfig)
		}
	}
	for _, c := range list(ctx, r, admission.MutatingWebhookConfigurations().List, everything).Items {
		webhooks["mutating/"+c.Name] = revision(c.ObjectMeta)
		for _, w := range c.Webhooks {
			webhook(w.Name, w.ClientConfig)
		}
	}
	return all, webhooks
}

// services calls a Service available while it has a ready endpoint.
func (r *reader) services(ctx context.Context, pods podIndex) map[evidence.Ref]evidence.Endpoint {
	services := map[evidence.Ref]evidence.Endpoint{}
	for _, s := range list(ctx, r, r.client.CoreV1().Services("").List, everything).Items {
		e := evidence.Endpoint{Available: s.Spec.Type == corev1.ServiceTypeExternalName}
		if len(s.Spec.Selector) > 0 {
			for _, i := range pods.matching(s.Namespace, labels.SelectorFromSet(s.Spec.Selector)) {
				if workload := workloadOf(&pods.pods[i]); !slices.Contains(e.Backends, workload) {
					e.Backends = append(e.Backends, workload)
				}
			}
		}
		services[serviceRef(s.Namespace, s.Name)] = e
	}
	for _, slice := range list(ctx, r, r.client.DiscoveryV1().EndpointSlices("").List, everything).Items {
		ref := serviceRef(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])
		if e, exists := services[ref]; exists && slices.ContainsFunc(slice.Endpoints, isReady) {
			e.Available = true
			services[ref] = e
		}
	}
	return services
}

func isReady(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready }
