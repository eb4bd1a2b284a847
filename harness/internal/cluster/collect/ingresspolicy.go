package collect

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// ingressPolicyOf names a NetworkPolicy that limits who may reach a Service's pods. It is empty if none does.
func ingressPolicyOf(ctx context.Context, client kubernetes.Interface, service *corev1.Service) (string, error) {
	all, err := client.NetworkingV1().NetworkPolicies(service.Namespace).List(ctx, everything)
	if err != nil {
		return "", err
	}
	policies := slices.DeleteFunc(all.Items, func(p networkingv1.NetworkPolicy) bool {
		return !slices.Contains(p.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	})
	if len(policies) == 0 || len(service.Spec.Selector) == 0 {
		return "", nil
	}
	behind := metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)}
	pods, err := client.CoreV1().Pods(service.Namespace).List(ctx, behind)
	if err != nil {
		return "", err
	}
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		selects := func(pod corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }
		if err == nil && slices.ContainsFunc(pods.Items, selects) {
			return policy.Namespace + "/" + policy.Name, nil
		}
	}
	return "", nil
}
