package object

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// clusterWideKinds are Kubernetes' own kinds that have no namespace. kustomize's table is from Kubernetes 1.21.
var clusterWideKinds = []string{
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"ClusterTrustBundle", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule", "FlowSchema", "IPAddress",
	"IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
	"Namespace", "Node", "PersistentVolume", "PodSecurityPolicy", "PriorityClass", "PriorityLevelConfiguration",
	"ResourceSlice", "RuntimeClass", "ServiceCIDR", "StorageClass", "StorageVersionMigration",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	"VolumeAttachment", "VolumeAttributesClass",
}

// Scopes is true for each custom kind whose CRD says that it has no namespace. A nil Scopes knows no CRD.
type Scopes map[schema.GroupKind]bool

// Learn takes in the CRDs among the objects.
func (s Scopes) Learn(objects ...Object) {
	for _, o := range objects {
		if kind, isCRD := o.Defines(); isCRD {
			s[kind] = o.Text("spec.scope") == "Cluster"
		}
	}
}

// IsClusterWide reports whether an object will have no namespace.
func (s Scopes) IsClusterWide(o Object) bool {
	kind := o.GroupVersionKind().GroupKind()
	if clusterWide, hasCRD := s[kind]; hasCRD {
		return clusterWide
	}
	if !IsCustom(o) {
		return slices.Contains(clusterWideKinds, kind.Kind)
	}
	// With no CRD in sight, a namespace that is written stays, so that two objects never share a key.
	isNamedSo := strings.HasPrefix(kind.Kind, "Cluster") && kind.Kind != "Cluster" || strings.HasSuffix(kind.Kind, "Class")
	return isNamedSo && o.GetNamespace() == ""
}

// Place gives the object with the namespace that it will have. namespace is that of its release, and may be empty.
// The result shares all but its metadata with the original.
func (s Scopes) Place(o Object, namespace string) Object {
	namespace = cmp.Or(o.GetNamespace(), namespace, metav1.NamespaceDefault)
	if s.IsClusterWide(o) {
		namespace = ""
	}
	metadata, _ := o.Object["metadata"].(map[string]any)
	if written, isWritten := metadata["namespace"]; written == namespace && namespace != "" || !isWritten && namespace == "" {
		return o
	}
	o.Unstructured = &unstructured.Unstructured{Object: maps.Clone(o.Object)}
	o.Object["metadata"] = maps.Clone(metadata)
	o.SetNamespace(namespace)
	return o
}
