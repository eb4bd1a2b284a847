package object

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ControlPlaneRole is the label of a control plane's node, and the key of its taint.
const ControlPlaneRole = "node-role.kubernetes.io/control-plane"

// ToleratesControlPlane reports whether a pod may run on a control plane that has kubeadm's taint.
func ToleratesControlPlane(pod corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == ControlPlaneRole || t.Key == "") && (t.Effect == corev1.TaintEffectNoSchedule || t.Effect == "")
	})
}
