package object

import (
	"cmp"
	"path"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Ref names an object for people. Two kinds of one name in different groups have the same Ref.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String gives "Kind namespace/name".
func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

// IsLongRunning reports whether r is a workload that replaces its pods.
func (r Ref) IsLongRunning() bool {
	return r.Kind == "Deployment" || r.Kind == "DaemonSet" || r.Kind == "StatefulSet"
}

// In gives the key of the object of this name in an API group.
func (r Ref) In(group string) Key { return Key{r, group} }

// Key is an object's identity. It is the same under every version of the object's API.
// Only this package builds one: use Object.Key, or Ref.In.
type Key struct {
	Ref
	Group string `json:"group,omitempty"`
}

// GroupKind is the key's kind.
func (k Key) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// Compare orders keys as reports list them.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Namespace, other.Namespace),
		cmp.Compare(k.Name, other.Name), cmp.Compare(k.Group, other.Group),
	)
}

// Ref names the object as it is written.
func (o Object) Ref() Ref {
	return Ref{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: cmp.Or(o.GetName(), o.GetGenerateName())}
}

// Key is the object's identity as it is written. Scopes.Place first gives it the namespace that it will have.
func (o Object) Key() Key { return o.Ref().In(o.GroupVersionKind().Group) }

// String gives "Kind namespace/name".
func (o Object) String() string { return o.Ref().String() }

// SameName lets an object that names no namespace stand for one in any.
func SameName(a, b Object) bool {
	return a.GetKind() == b.GetKind() && a.GetName() == b.GetName() &&
		(a.GetNamespace() == b.GetNamespace() || a.GetNamespace() == "" || b.GetNamespace() == "")
}
