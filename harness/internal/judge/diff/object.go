package diff

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// origin is how an object came into the cluster.
type origin int

const (
	fromManifests origin = iota
	fromTemplates
	fromCRDsFolder
	fromHook
	fromApplyStep
)

// object is a rendered object in its place. Its content is the plan's, and is never changed.
type placed struct {
	object.Object
	key    evidence.Key
	origin origin
	// component is empty for an apply step's.
	component string
	// helmRelease is the "namespace/name" of the release that Helm has marked it with.
	helmRelease string
	// sentTo is the Kubernetes that it was last applied to.
	sentTo kindspec.Version
	// definition is set for a CRD.
	definition *definition
}

func (o *placed) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: o.key.Group, Kind: o.key.Kind}
}

// is takes kinds as kubectl writes them: Secret, Deployment.apps.
func (o *placed) is(kinds ...string) bool { return slices.Contains(kinds, o.groupKind().String()) }

const crdKind = "CustomResourceDefinition.apiextensions.k8s.io"

// field is nil if the object lacks it.
func (o *placed) field(path string) any { return fieldAt(o.Object.Object, path) }

func fieldAt(content map[string]any, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, strings.Split(path, ".")...)
	return value
}

func (o *placed) text(path string) string {
	text, _ := o.field(path).(string)
	return text
}

func (o *placed) number(path string, byDefault int) int {
	if n, isSet := o.field(path).(int64); isSet {
		return int(n)
	}
	return byDefault
}

// annotationLists reports whether an annotation's list, which has commas, holds one of the items.
func annotationLists(o object.Object, annotation string, items ...string) bool {
	for item := range strings.SplitSeq(o.GetAnnotations()[annotation], ",") {
		if slices.ContainsFunc(items, func(want string) bool { return strings.EqualFold(strings.TrimSpace(item), want) }) {
			return true
		}
	}
	return false
}

// withNamespace gives a copy with the namespace that it has in the cluster.
func (o *placed) withNamespace() object.Object {
	placed := o.Copy()
	placed.SetNamespace(o.key.Namespace)
	return placed
}

// hooksOf gives Helm's hooks or Argo CD's, whenever they run.
func hooksOf(r *source.Release) []object.Object {
	if r.Chart != nil {
		return slices.Clone(r.Chart.Hooks)
	}
	return slices.DeleteFunc(slices.Clone(r.Objects), func(o object.Object) bool { return !r.IsSyncHook(o) })
}

func runsAt(hook object.Object, events ...release.HookEvent) bool {
	return slices.ContainsFunc(events, func(event release.HookEvent) bool {
		return annotationLists(hook, release.HookAnnotation, event.String())
	})
}

// clusterScoped holds Kubernetes' own kinds that have no namespace, less those whose names start with Cluster.
var clusterScoped = []string{
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "CustomResourceDefinition", "DeviceClass", "FlowSchema",
	"IPAddress", "IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
	"Namespace", "Node", "PersistentVolume", "PodSecurityPolicy", "PriorityClass", "PriorityLevelConfiguration",
	"ResourceSlice", "RuntimeClass", "ServiceCIDR", "StorageClass", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
}

// keyOf gives the name that an object will have in the cluster.
func (s *stack) keyOf(o object.Object, namespace string) evidence.Key {
	key := o.Key()
	isGlobal := slices.Contains(clusterScoped, key.Kind) || strings.HasPrefix(key.Kind, "Cluster") && key.Kind != "Cluster"
	if d := s.definitions[o.GroupVersionKind().GroupKind()]; d != nil {
		isGlobal = d.text("spec.scope") == "Cluster"
	}
	key.Name = cmp.Or(key.Name, o.GetGenerateName())
	key.Namespace = cmp.Or(key.Namespace, namespace, metav1.NamespaceDefault)
	if isGlobal {
		key.Namespace = ""
	}
	return key
}

func compareObjects(a, b *placed) int {
	return cmp.Or(
		cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.key.Namespace, b.key.Namespace),
		cmp.Compare(a.key.Name, b.key.Name), cmp.Compare(a.key.Group, b.key.Group),
	)
}

func names(objects []*placed) (list []string) {
	for _, o := range objects {
		list = append(list, o.key.String())
	}
	return list
}
