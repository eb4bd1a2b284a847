package fakecluster

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
)

func (c *Cluster) find(r Request) (object, error) {
	o := c.objects[r.api.kind.GroupKind()][r.Namespace+"/"+r.Name]
	if o == nil {
		return nil, apierrors.NewNotFound(r.groupResource(), r.Name)
	}
	return o, nil
}

func selectorOf(r Request) (func(object) bool, error) {
	byLabel, labelErr := labels.Parse(r.URL.Query().Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	return func(o object) bool {
		return o.GetObjectKind().GroupVersionKind().GroupKind() == r.api.kind.GroupKind() &&
			(r.Namespace == "" || r.Namespace == o.GetNamespace()) &&
			byLabel.Matches(labels.Set(o.GetLabels())) && byField.Matches(fieldsOf(o))
	}, cmp.Or(labelErr, fieldErr)
}

func fieldsOf(o object) fields.Set {
	set := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace()}
	switch o := o.(type) {
	case *corev1.Pod:
		set["spec.nodeName"], set["status.phase"] = o.Spec.NodeName, string(o.Status.Phase)
	case *corev1.Secret:
		set["type"] = string(o.Type)
	case *corev1.Event:
		set["type"], set["reason"] = o.Type, o.Reason
		set["involvedObject.kind"], set["involvedObject.name"] = o.InvolvedObject.Kind, o.InvolvedObject.Name
	}
	return set
}

func (c *Cluster) list(r Request) (any, error) {
	selects, err := selectorOf(r)
	if err != nil {
		return nil, err
	}
	items, listMeta := []object{}, metav1.ListMeta{ResourceVersion: strconv.Itoa(len(c.history))}
	for _, o := range c.stored(r.api.kind.GroupKind()) {
		if selects(o) && keyOf(o) > r.URL.Query().Get("continue") {
			items = append(items, r.api.present(o))
		}
	}
	if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > 0 && limit < len(items) {
		items, listMeta.Continue = items[:limit], keyOf(items[limit-1])
	}
	apiVersion, kind := r.api.kind.ToAPIVersionAndKind()
	return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": listMeta, "items": items}, nil
}

func (c *Cluster) watch(server *node, r Request) (any, error) {
	selects, err := selectorOf(r)
	if err != nil {
		return nil, err
	}
	if r.URL.Query().Has("sendInitialEvents") { // an informer then lists, as it does with an older server
		return nil, apierrors.NewBadRequest("sendInitialEvents is not supported")
	}
	var existing []change
	seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	if seen == 0 {
		seen = len(c.history)
		for _, o := range c.stored(r.api.kind.GroupKind()) {
			existing = append(existing, change{watch.Added, o})
		}
	}
	stops := server.serverStops
	return c.newStream(r.Context, func() (data []byte, err error) {
		if server.serverStops != stops {
			return nil, io.EOF
		}
		for _, next := range slices.Concat(existing, c.history[min(seen, len(c.history)):]) {
			if selects(next.object) {
				event := map[string]any{"type": next.kind, "object": r.api.present(next.object)}
				data = append(data, mustJSON(event)...)
			}
		}
		existing, seen = nil, len(c.history)
		return data, nil
	}), nil
}
