package fakecluster

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// object is typed if client-go knows its kind, and otherwise unstructured. A stored one is never changed.
type object interface {
	metav1.Object
	runtime.Object
}

// builtIn is client-go's scheme as it comes. Helm adds CRDs to the global one.
var builtIn = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(s))
	return s
}()

var decoder = serializer.NewCodecFactory(builtIn).UniversalDeserializer()

// change is an entry of the history. Its resource version is its position, from 1.
type change struct {
	kind   watch.EventType
	object object
}

func kindOf(o runtime.Object) schema.GroupVersionKind {
	kinds, _, err := builtIn.ObjectKinds(o)
	if err != nil {
		panic(err)
	}
	return kinds[0]
}

func keyOf(o object) string { return o.GetNamespace() + "/" + o.GetName() }

func (c *Cluster) newUID() types.UID {
	c.serial++
	return types.UID(fmt.Sprintf("00000000-0000-0000-0000-%012d", c.serial))
}

// stored gives the objects of a kind in order, for reading only.
func (c *Cluster) stored(kind schema.GroupKind) (objects []object) {
	for _, key := range slices.Sorted(maps.Keys(c.objects[kind])) {
		objects = append(objects, c.objects[kind][key])
	}
	return objects
}

// all gives the objects of a type in order, for reading only.
func all[T any, P interface {
	*T
	object
}](c *Cluster) (objects []P) {
	for _, o := range c.stored(kindOf(P(new(T))).GroupKind()) {
		objects = append(objects, o.(P))
	}
	return objects
}

// put stores a copy, unless nothing has changed, and gives what is stored. An object that is being deleted goes
// with its last finalizer.
func (c *Cluster) put(o object) object {
	kind := kindOf(o)
	o = o.DeepCopyObject().(object)
	o.GetObjectKind().SetGroupVersionKind(kind)
	old, what := c.objects[kind.GroupKind()][keyOf(o)], watch.Modified
	if old == nil {
		what = watch.Added
		o.SetUID(c.newUID())
		o.SetCreationTimestamp(metav1.Now())
	} else {
		o.SetUID(old.GetUID())
		o.SetCreationTimestamp(old.GetCreationTimestamp())
		o.SetResourceVersion(old.GetResourceVersion())
		if reflect.DeepEqual(o, old) {
			return old
		}
	}
	if c.objects[kind.GroupKind()] == nil {
		c.objects[kind.GroupKind()] = map[string]object{}
	}
	o.SetResourceVersion(strconv.Itoa(len(c.history) + 1))
	c.objects[kind.GroupKind()][keyOf(o)] = o
	grace := o.GetDeletionGracePeriodSeconds()
	if o.GetDeletionTimestamp() != nil && len(o.GetFinalizers()) == 0 && (grace == nil || *grace == 0) {
		what = watch.Deleted
		delete(c.objects[kind.GroupKind()], keyOf(o))
	}
	if kind.Group == rbacv1.GroupName {
		c.policy = nil
	}
	c.history = append(c.history, change{what, o})
	c.changed.Broadcast()
	return o
}
