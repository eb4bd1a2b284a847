package object

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// CRDKind is that of a CustomResourceDefinition, as Is takes it.
const CRDKind = "CustomResourceDefinition.apiextensions.k8s.io"

// Is takes kinds as kubectl writes them: Secret, Deployment.apps.
func (o Object) Is(kinds ...string) bool {
	return slices.Contains(kinds, o.GroupVersionKind().GroupKind().String())
}

// IsBuiltIn tells an object of one of Kubernetes' own API groups.
func IsBuiltIn(o Object) bool { return scheme.Scheme.IsGroupRegistered(o.GroupVersionKind().Group) }

// IsCustom tells an object whose kind a CRD or an APIService must define.
func IsCustom(o Object) bool {
	// client-go's scheme lacks these two groups.
	group := o.GroupVersionKind().Group
	return !IsBuiltIn(o) && group != "apiextensions.k8s.io" && group != "apiregistration.k8s.io"
}

// IsWorkload tells a pod, or an object of Kubernetes' own that makes pods.
func IsWorkload(o Object) bool {
	kinds := []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod"}
	return slices.Contains(kinds, o.GetKind()) && IsBuiltIn(o)
}

// Defines gives the kind that a CRD defines, and false for any other object.
func (o Object) Defines() (schema.GroupKind, bool) {
	if o.GetKind() != "CustomResourceDefinition" {
		return schema.GroupKind{}, false
	}
	return schema.GroupKind{Group: o.Text("spec.group"), Kind: o.Text("spec.names.kind")}, true
}
