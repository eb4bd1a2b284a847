package fakecluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

const applyPatch = string(types.ApplyYAMLPatchType)

type appliedKey struct {
	object  types.UID
	manager string
}

// decodeInto takes JSON or protobuf.
func decodeInto(data []byte, into runtime.Object) error {
	return runtime.DecodeInto(decoder, data, into)
}

func decode(data []byte, kind schema.GroupVersionKind) (object, error) {
	var o object = &unstructured.Unstructured{}
	if typed, err := builtIn.New(kind); err == nil {
		o = typed.(object)
	}
	err := decodeInto(data, o)
	o.GetObjectKind().SetGroupVersionKind(kind)
	return o, err
}

func (r Request) query(name string) string {
	if r.URL == nil {
		return ""
	}
	return r.URL.Query().Get(name)
}

func (c *Cluster) createOrUpdate(r Request) (object, error) {
	o, err := decode(r.Body, r.api.kind)
	if err != nil {
		return nil, err
	}
	r.Name = cmp.Or(r.Name, o.GetName(), c.generateName(o.GetGenerateName()))
	old, err := c.find(r)
	switch {
	case r.Verb == "create" && old != nil:
		return nil, apierrors.NewAlreadyExists(r.groupResource(), r.Name)
	case r.Verb == "update" && old == nil:
		return nil, err
	}
	return c.save(r, old, o)
}

func (c *Cluster) generateName(prefix string) string {
	c.serial++
	return fmt.Sprintf("%s%05d", prefix, c.serial)
}

func (c *Cluster) patch(r Request) (object, error) {
	old, err := c.find(r)
	data := r.Body
	if old != nil {
		data, err = c.patched(r, r.api.present(old))
	} else if r.contentType == applyPatch {
		err = nil
	}
	if err != nil {
		return nil, err
	}
	o, err := decode(data, r.api.kind)
	if err == nil {
		o, err = c.save(r, old, o)
	}
	if err == nil && r.contentType == applyPatch && r.query("dryRun") == "" {
		c.applied[appliedKey{o.GetUID(), r.query("fieldManager")}] = r.Body
	}
	return o, err
}

// patched takes an apply for a three-way merge with what the same manager last applied. It never conflicts.
func (c *Cluster) patched(r Request, old object) ([]byte, error) {
	current, patch, isApply := mustJSON(old), r.Body, r.contentType == applyPatch
	last := c.applied[appliedKey{old.GetUID(), r.query("fieldManager")}]
	typed, err := builtIn.New(r.api.kind)
	if err != nil || r.contentType == string(types.MergePatchType) {
		if isApply {
			patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(last, patch, current)
			if err != nil {
				return nil, err
			}
		}
		return jsonpatch.MergePatch(current, patch)
	}
	if isApply {
		fields, _ := strategicpatch.NewPatchMetaFromStruct(typed) // it is a struct
		patch, err = strategicpatch.CreateThreeWayMergePatch(last, patch, current, fields, true)
		if err != nil {
			return nil, err
		}
	}
	return strategicpatch.StrategicMergePatch(current, patch, typed)
}

// save keeps what is the server's to set. old is nil for a new object.
func (c *Cluster) save(r Request, old, o object) (object, error) {
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	setDefaults(o)
	content, before := contentOf(o), map[string]any{}
	generation := int64(1)
	if old == nil {
		err := c.admit(r)
		if err != nil {
			return nil, err
		}
	} else {
		if version := o.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
			return nil, apierrors.NewConflict(r.groupResource(), r.Name, errors.New("the object has been modified"))
		}
		before, generation = contentOf(old), old.GetGeneration()
		if !reflect.DeepEqual(content["spec"], before["spec"]) {
			generation++
		}
	}
	if !r.setsStatus {
		content["status"] = before["status"]
	}
	maps.DeleteFunc(content, func(_ string, value any) bool { return value == nil })
	o, err := decode(mustJSON(content), r.api.kind)
	if err != nil {
		return nil, err
	}
	o.SetGeneration(generation)
	if old != nil {
		o.SetDeletionTimestamp(old.GetDeletionTimestamp())
		o.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
	if r.query("dryRun") != "" {
		return o, nil
	}
	return c.put(o), nil
}

func contentOf(o object) map[string]any {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o) // it came from JSON
	return maps.Clone(content)
}

// admit refuses a creation in a namespace that is missing or terminating.
func (c *Cluster) admit(r Request) error {
	switch namespace := c.objects[schema.GroupKind{Kind: "Namespace"}]["/"+r.Namespace]; {
	case r.Namespace == "":
	case namespace == nil:
		return apierrors.NewNotFound(corev1.Resource("namespaces"), r.Namespace)
	case namespace.GetDeletionTimestamp() != nil:
		why := fmt.Errorf("unable to create new content in namespace %s because it is being terminated", r.Namespace)
		err := apierrors.NewForbidden(r.groupResource(), r.Name, why)
		addCause(err, corev1.NamespaceTerminatingCause, "namespace "+r.Namespace+" is being terminated")
		return err
	}
	return nil
}

// setDefaults sets those that Helm or the controllers count on.
func setDefaults(o object) {
	switch o := o.(type) {
	case *appsv1.Deployment:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
	case *appsv1.StatefulSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
		o.Spec.UpdateStrategy.Type = cmp.Or(o.Spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType)
	case *appsv1.DaemonSet:
		if o.Spec.UpdateStrategy == (appsv1.DaemonSetUpdateStrategy{}) {
			o.Spec.UpdateStrategy.Type = appsv1.RollingUpdateDaemonSetStrategyType
			one := intstr.FromInt32(1)
			o.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: &one}
		}
	case *batchv1.Job:
		o.Spec.BackoffLimit = cmp.Or(o.Spec.BackoffLimit, new(int32(6)))
	case *corev1.Pod:
		o.Spec.ServiceAccountName = cmp.Or(o.Spec.ServiceAccountName, "default")
	case *corev1.Service:
		o.Spec.ClusterIP = cmp.Or(o.Spec.ClusterIP, "192.0.2.1")
	case *corev1.Secret:
		if o.Data == nil {
			o.Data = map[string][]byte{}
		}
		for key, value := range o.StringData {
			o.Data[key] = []byte(value)
		}
		o.StringData = nil
	}
}
