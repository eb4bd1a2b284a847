package fakecluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var success = &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}

func (c *Cluster) deleteRequested(r Request) (any, error) {
	var options metav1.DeleteOptions
	o, err := c.find(r)
	if err == nil && len(r.Body) > 0 {
		err = decodeInto(r.Body, &options)
	}
	if err == nil && r.query("dryRun") == "" {
		c.delete(o, options)
	}
	return success, err
}

// delete marks an object. It goes once its finalizers have, and for a pod once the kubelet has stopped it.
func (c *Cluster) delete(o object, options metav1.DeleteOptions) {
	if o.GetDeletionTimestamp() != nil || len(options.DryRun) > 0 {
		return
	}
	o = o.DeepCopyObject().(object)
	var grace int64
	if pod, ok := o.(*corev1.Pod); ok && pod.Spec.NodeName != "" && !finished(pod) {
		grace = *cmp.Or(options.GracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds, new(int64(30)))
	}
	o.SetDeletionGracePeriodSeconds(&grace)
	o.SetDeletionTimestamp(&metav1.Time{Time: time.Now().Add(time.Duration(grace) * time.Second)})
	// Namespaces and CRDs wait for their contents too, though under finalizers of their own.
	kind, policy := kindOf(o).GroupKind(), options.PropagationPolicy
	if kind.Kind == "Namespace" || kind == crdKind || policy != nil && *policy == metav1.DeletePropagationForeground {
		o.SetFinalizers(append(o.GetFinalizers(), metav1.FinalizerDeleteDependents))
	}
	c.put(o)
}

// collectGarbage deletes what has lost its controller, namespace or CRD, and releases those once it has gone.
func (c *Cluster) collectGarbage() {
	var objects []object
	for kind := range c.objects {
		objects = append(objects, c.stored(kind)...)
	}
	slices.SortFunc(objects, func(a, b object) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
	byUID, definedBy := map[types.UID]object{}, map[schema.GroupKind]types.UID{}
	for _, o := range objects {
		byUID[o.GetUID()] = o
		if kindOf(o).GroupKind() == crdKind {
			definedBy[definedKind(o.(*unstructured.Unstructured).Object)] = o.GetUID()
		}
	}
	waits := func(o object) bool { return slices.Contains(o.GetFinalizers(), metav1.FinalizerDeleteDependents) }
	hasDependents := map[types.UID]bool{}
	for _, o := range objects {
		parents := []types.UID{definedBy[kindOf(o).GroupKind()]}
		if owner := metav1.GetControllerOfNoCopy(o); owner != nil {
			parents = append(parents, owner.UID)
		}
		if namespace := c.objects[schema.GroupKind{Kind: "Namespace"}]["/"+o.GetNamespace()]; namespace != nil {
			parents = append(parents, namespace.GetUID())
		}
		for _, uid := range parents {
			hasDependents[uid] = true
			if uid != "" && (byUID[uid] == nil || waits(byUID[uid])) {
				c.delete(o, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
			}
		}
	}
	for _, o := range objects {
		if waits(o) && !hasDependents[o.GetUID()] {
			o = o.DeepCopyObject().(object)
			o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(f string) bool {
				return f == metav1.FinalizerDeleteDependents
			}))
			c.put(o)
		}
	}
}
