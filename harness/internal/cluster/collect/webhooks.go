package collect

import (
	"cmp"
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

type webhook struct {
	evidence.Webhook
	ca []byte
}

func (r *reader) webhooks(ctx context.Context, crds definitions) (all []webhook) {
	const defaultPort = int32(443)
	admission := func(name string, config admissionv1.WebhookClientConfig, policy *admissionv1.FailurePolicyType) {
		if s := config.Service; s != nil {
			all = append(all, webhook{evidence.Webhook{
				Name: name, Service: serviceRef(s.Namespace, s.Name), Port: *cmp.Or(s.Port, new(defaultPort)),
				Ignored: policy != nil && *policy == admissionv1.Ignore,
			}, config.CABundle})
		}
	}
	api := r.client.AdmissionregistrationV1()
	for _, c := range list(ctx, r, api.ValidatingWebhookConfigurations().List, everything).Items {
		for _, w := range c.Webhooks {
			admission(w.Name, w.ClientConfig, w.FailurePolicy)
		}
	}
	for _, c := range list(ctx, r, api.MutatingWebhookConfigurations().List, everything).Items {
		for _, w := range c.Webhooks {
			admission(w.Name, w.ClientConfig, w.FailurePolicy)
		}
	}
	for _, kind := range crds.kinds() {
		conversion := crds[kind].spec.Conversion
		if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
			continue
		}
		if config := conversion.Webhook.ClientConfig; config.Service != nil {
			all = append(all, webhook{evidence.Webhook{
				Name: crds[kind].Name, Conversion: true, Service: serviceRef(config.Service.Namespace, config.Service.Name),
				Port: *cmp.Or(config.Service.Port, new(defaultPort)),
			}, config.CABundle})
		}
	}
	return all
}
