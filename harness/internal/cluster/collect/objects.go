package collect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

var crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// holdData are the built-in kinds whose every object is read.
var holdData = []schema.GroupKind{{Kind: "Namespace"}, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"}, crdKind}

// listing is the outcome of our list of one API.
type listing struct {
	api
	// wanted is true if its objects are read. The others are listed only to see that they can be.
	wanted, whole bool
	// named is true for the other kinds whose objects are read, and only for their references.
	named  bool
	items  []unstructured.Unstructured
	answer evidence.Answer
}

func (r *InventoryReader) list(ctx context.Context, a api, crd *definition) listing {
	l := listing{api: a, wanted: slices.Contains(holdData, a.groupKind()) || crd != nil && crd.readAs == a.Version}
	l.named = reference.Reads(a.groupKind())
	most := 1
	switch {
	case l.wanted || l.named:
		most = mostObjects
	case crd != nil:
		most = pageSize // each object goes through a conversion
	}
	var err error
	l.items, l.whole, err = r.listUpTo(ctx, a, most)
	l.answer = AnswerOf(err)
	return l
}

// readObjects lists every API, and adds the objects that matter.
func (r *InventoryReader) readObjects(
	ctx context.Context, inventory *evidence.Inventory, apis []api, declared []source.Declared,
) (definitions, error) {
	// The CRDs come first, since they say which of the others are custom.
	listings, crds := make([]listing, len(apis)), definitions{}
	for i, a := range apis {
		if a.groupKind() == crdKind {
			listings[i] = r.list(ctx, a, nil)
			crds = parseDefinitions(listings[i].items)
		}
	}
	_ = inParallel(len(apis), func(i int) error {
		if apis[i].groupKind() != crdKind {
			listings[i] = r.list(ctx, apis[i], crds[apis[i].groupKind()])
		}
		return nil
	})

	r.latest = contents{objects: map[string]unstructured.Unstructured{}, crds: crds}
	inventory.References, inventory.Identities = referencesIn(listings, r.references), identitiesIn(listings)
	read := map[schema.GroupKind]bool{}
	for _, l := range listings {
		inventory.Lists = append(inventory.Lists, evidence.List{
			Group: l.Group, Version: l.Version, Resource: l.Resource, Answer: l.answer,
		})
		if !l.wanted || !l.whole {
			continue
		}
		read[l.groupKind()] = true
		for _, item := range l.items {
			o := objectOf(l.api, &item)
			if crd := crds[l.groupKind()]; crd != nil {
				addStatus(&o, &item)
				o.Unknown = r.stored.unknownTo(crd, o.UID)
				r.latest.objects[o.UID] = item
			}
			inventory.Objects = append(inventory.Objects, o)
		}
	}
	for _, kind := range slices.Concat(holdData, crds.kinds()) {
		if !read[kind] {
			inventory.Unread = append(inventory.Unread, kind.String())
		}
	}
	for _, kind := range crds.kinds() {
		inventory.CRDs = append(inventory.CRDs, crds[kind].CRD)
	}
	return crds, r.addDeclared(ctx, inventory, apis, crds, declared)
}

func objectOf(a api, item *unstructured.Unstructured) evidence.Object {
	o := evidence.Object{
		Ref:   evidence.Ref{Kind: a.kind, Namespace: item.GetNamespace(), Name: item.GetName()},
		Group: a.Group, Resource: a.Resource, UID: string(item.GetUID()), Generated: item.GetGenerateName() != "",
		Finalizers: item.GetFinalizers(),
	}
	if deleting := item.GetDeletionTimestamp(); deleting != nil {
		o.Deleting = deleting.Time
	}
	if owners := item.GetOwnerReferences(); len(owners) > 0 {
		o.Owner = evidence.Ref{Kind: owners[0].Kind, Namespace: o.Namespace, Name: owners[0].Name}
	}
	if claim, bound, _ := unstructured.NestedMap(item.Object, "spec", "claimRef"); bound && a.kind == "PersistentVolume" {
		o.Owner = evidence.Ref{Kind: "PersistentVolumeClaim", Namespace: text(claim, "namespace"), Name: text(claim, "name")}
	}
	return o
}

// addStatus reads the conventions that controllers share.
func addStatus(o *evidence.Object, item *unstructured.Unstructured) {
	o.Custom, o.Generation = true, item.GetGeneration()
	o.ObservedGeneration, _, _ = unstructured.NestedInt64(item.Object, "status", "observedGeneration")
	for _, c := range object.Maps(item.Object, "status", "conditions") {
		if kind := text(c, "type"); kind == "Ready" || kind == "Available" {
			message := strings.Trim(text(c, "reason")+": "+text(c, "message"), ": ")
			o.Conditions = append(o.Conditions, evidence.Condition{
				Type: kind, Status: text(c, "status"), Message: evidence.UnscrubbedText(message),
			})
			observed, _, _ := unstructured.NestedInt64(c, "observedGeneration")
			o.ObservedGeneration = cmp.Or(o.ObservedGeneration, observed)
		}
	}
	var oldest *metav1.Time
	for _, manager := range item.GetManagedFields() {
		if manager.Subresource == "" && (oldest == nil || manager.Time.Before(oldest)) {
			o.Creator, oldest = manager.Manager, manager.Time
		}
	}
}

func text(object map[string]any, fields ...string) string {
	value, _, _ := unstructured.NestedString(object, fields...)
	return value
}

// skipForbidden notes a kind that an external cluster does not let us read. It gives any other error back.
func skipForbidden(inventory *evidence.Inventory, kind string, err error) error {
	if apierrors.IsForbidden(err) {
		inventory.Unread = append(inventory.Unread, kind)
		return nil
	}
	return err
}
