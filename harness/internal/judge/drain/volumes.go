package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// kind's storage keeps each volume on one node. An evicted pod's replacement then waits for that node, and its budget
// stops the drain, where network storage would have let it move. So the drain puts it back on the cordoned node.
const (
	provisionedBy   = "pv.kubernetes.io/provisioned-by"
	kindProvisioner = "rancher.io/local-path"
)

// Volumes holds the cluster's volumes by their claims.
type Volumes map[types.NamespacedName]corev1.PersistentVolume

// NewVolumes is empty unless kind provisioned one of them.
func NewVolumes(all []corev1.PersistentVolume) Volumes {
	if !slices.ContainsFunc(all, isKinds) {
		return nil
	}
	volumes := Volumes{}
	for _, volume := range all {
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			volumes[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = volume
		}
	}
	return volumes
}

func isKinds(volume corev1.PersistentVolume) bool {
	return volume.Annotations[provisionedBy] == kindProvisioner && volume.Spec.NodeAffinity != nil
}

// Pinning gives the claims by which kind's storage ties a pod to its node. It gives none if the pod has a volume
// that any cluster would tie to a node, or one that only the scheduler can get for it.
func (v Volumes) Pinning(pod corev1.Pod) (claims []types.NamespacedName) {
	if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }) {
		return nil
	}
	for _, claim := range claimsOf(pod) {
		switch volume, bound := v[claim]; {
		case isKinds(volume):
			claims = append(claims, claim)
		case !bound || volume.Spec.NodeAffinity != nil:
			return nil
		}
	}
	return claims
}

func claimsOf(pod corev1.Pod) (claims []types.NamespacedName) {
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			claims = append(claims, types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName})
		}
	}
	return claims
}

// Stranded gives the pods that wait for one of the evicted pods' claims, and could otherwise run on another node.
// Network storage too would keep a pod waiting for as long as another pod has its volume.
func (v Volumes) Stranded(evicted []types.NamespacedName, pods []corev1.Pod, nodes []corev1.Node) (stranded []corev1.Pod) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	free := map[types.NamespacedName]bool{}
	for _, claim := range evicted {
		free[claim] = true
	}
	for _, pod := range pods {
		for _, claim := range claimsOf(pod) {
			free[claim] = free[claim] && pod.Spec.NodeName == ""
		}
	}
	for _, pod := range pods {
		claims := v.Pinning(pod)
		mustWait := len(claims) == 0 || slices.ContainsFunc(claims, func(c types.NamespacedName) bool { return !free[c] })
		if mustWait || pod.DeletionTimestamp != nil {
			continue
		}
		if slices.ContainsFunc(nodes, func(node corev1.Node) bool { return admits(node, pod) && !repelled(pod, node, pods, nodes) }) {
			stranded = append(stranded, pod)
		}
	}
	return stranded
}

// admits applies a node's cordon and taints, and the pod's node selector and affinity.
func admits(node corev1.Node, pod corev1.Pod) bool {
	keepsOut := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, tainted := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, keepsOut, true)
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(&pod).Match(&node) // the API server has validated it
	return !node.Spec.Unschedulable && !tainted && selected
}

// repelled applies the pod's required anti-affinity.
func repelled(pod corev1.Pod, node corev1.Node, pods []corev1.Pod, nodes []corev1.Node) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		near := map[string]bool{}
		for _, other := range nodes {
			domain, labelled := other.Labels[term.TopologyKey]
			near[other.Name] = labelled && domain == node.Labels[term.TopologyKey]
		}
		if slices.ContainsFunc(pods, func(other corev1.Pod) bool { return near[other.Spec.NodeName] && selects(term, pod, other) }) {
			return true
		}
	}
	return false
}

// selects takes a namespace selector to match every namespace.
func selects(term corev1.PodAffinityTerm, pod, other corev1.Pod) bool {
	inScope := term.NamespaceSelector != nil || slices.Contains(term.Namespaces, other.Namespace) ||
		len(term.Namespaces) == 0 && other.Namespace == pod.Namespace
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	return inScope && err == nil && selector.Matches(labels.Set(other.Labels))
}
