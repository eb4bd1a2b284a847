package fakecluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// fits honours node selectors and taints.
func fits(spec corev1.PodSpec, n *corev1.Node) bool {
	for _, taint := range n.Spec.Taints {
		tolerates := func(t corev1.Toleration) bool { return t.Key == "" || t.Key == taint.Key }
		if !slices.ContainsFunc(spec.Tolerations, tolerates) {
			return false
		}
	}
	return labels.SelectorFromSet(spec.NodeSelector).Matches(labels.Set(n.Labels))
}

// repels takes every required anti-affinity to be by host name.
func repels(pod, other *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil || pod.Namespace != other.Namespace {
		return false
	}
	terms := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return selects(t.LabelSelector, other) })
}

// schedule picks the open node with the fewest of the pod's siblings, and a worker before a control plane.
func (c *Cluster) schedule(pod *corev1.Pod) (best string) {
	var fewest int32
	pods, pinnedTo := all[corev1.Pod](c), c.volumeNode(pod, "")
	for _, n := range slices.Backward(all[corev1.Node](c)) {
		there := filter(pods, func(p *corev1.Pod) bool { return p.Spec.NodeName == n.Name && !finished(p) })
		repelled := slices.ContainsFunc(there, func(other *corev1.Pod) bool { return repels(pod, other) })
		if n.Spec.Unschedulable || !c.node(n.Name).isReady() || !fits(pod.Spec, n) || repelled || pinnedTo != "" && pinnedTo != n.Name {
			continue
		}
		siblings := count(there, func(other *corev1.Pod) bool { return labels.Equals(pod.Labels, other.Labels) })
		if best == "" || siblings < fewest {
			best, fewest = n.Name, siblings
		}
	}
	if best == "" {
		return ""
	}
	return c.volumeNode(pod, best)
}
