package collect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// mostTimeouts bounds the dry runs of one kind that hang. A webhook that never answers would hold each for 10 s.
const mostTimeouts = 2 * callsAtOnce

// mostRepeated bounds the dry runs of one custom kind that are repeated after a drain. A drain replaces a
// webhook's pods and changes no object, so a fault that it brings shows in a few as well as in thousands.
const mostRepeated = 100

// addDeclared adds the scenario's own objects, each with the answer to a dry run of an update.
// That calls the real webhooks, with the real certificates.
func (r *InventoryReader) addDeclared(
	ctx context.Context, inventory *evidence.Inventory, apis []api, crds definitions, declared []source.Declared,
) error {
	served := map[schema.GroupKind][]api{}
	for _, a := range apis {
		served[a.groupKind()] = append(served[a.groupKind()], a)
	}
	listed := map[evidence.Key]int{}
	for i, o := range inventory.Objects {
		listed[o.Key()] = i
	}
	var updates []update
	hung, repeated := map[schema.GroupKind]*atomic.Int32{}, map[schema.GroupKind]int{}
	for _, d := range declared {
		gvk := d.GroupVersionKind()
		switch {
		case d.Skipped:
			inventory.SkippedCRDs = append(inventory.SkippedCRDs, crds.compare(d))
			continue
		case gvk.Group == "" && gvk.Kind == "Pod", gvk.Group == "batch" && gvk.Kind == "Job":
			continue // a drain or a time to live removes these
		}
		a, isServed := inVersion(served[gvk.GroupKind()], gvk.Version)
		key := declaredKey(d, a, isServed)
		if _, found := listed[key]; !found {
			listed[key] = len(inventory.Objects)
			inventory.Objects = append(inventory.Objects, evidence.Object{Ref: key.Ref, Group: key.Group, Resource: a.Resource})
		}
		replicas, isSet, _ := unstructured.NestedInt64(d.Object.Object, "spec", "replicas")
		inventory.Objects[listed[key]].Declared = &evidence.Declaration{
			Component: d.Component, APIVersion: d.GetAPIVersion(), ZeroReplicas: isSet && replicas == 0,
			Unknown: crds[gvk.GroupKind()].unknownIn(d.Unstructured),
			Digests: r.digestsOf(d.Object),
		}
		if answer, passed := r.passed[key]; passed && r.rejudging && crds[gvk.GroupKind()] != nil {
			repeated[gvk.GroupKind()]++
			if repeated[gvk.GroupKind()] > mostRepeated {
				inventory.Objects[listed[key]].Declared.Update = answer
				continue
			}
		}
		if isServed {
			hung[a.groupKind()] = cmp.Or(hung[a.groupKind()], new(atomic.Int32))
			updates = append(updates, update{a, listed[key], crds[a.groupKind()] != nil, hung[a.groupKind()]})
		}
	}
	return inParallel(len(updates), func(i int) error {
		return r.dryRunUpdate(ctx, updates[i], &inventory.Objects[updates[i].index])
	})
}

// digestsOf leaves out the labels, in which a chart writes its version, and a Secret, whose values are read apart.
func (r *InventoryReader) digestsOf(o object.Object) map[string]string {
	digests := map[string]string{}
	switch {
	case o.Is("Secret"):
	case o.Is("ConfigMap"):
		for _, field := range []string{"data", "binaryData"} {
			for key, value := range o.Texts(field) {
				digests[key] = keyedDigest(r.digestKey, []byte(value))
			}
		}
	default:
		content := maps.Clone(o.Content())
		content["metadata"] = o.GetAnnotations()
		digests[""] = keyedDigest(r.digestKey, []byte(digest(content)))
	}
	return digests
}

type update struct {
	api
	index  int
	custom bool
	// hung counts those of its kind that have.
	hung *atomic.Int32
}

// inVersion gives an API in the wanted version, or else in another.
func inVersion(apis []api, version string) (api, bool) {
	if len(apis) == 0 {
		return api{}, false
	}
	return apis[max(0, slices.IndexFunc(apis, func(a api) bool { return a.Version == version }))], true
}

func declaredKey(d source.Declared, a api, isServed bool) evidence.Key {
	key := d.Key()
	if isServed && !a.namespaced {
		key.Namespace = ""
	}
	return key
}

func (r *InventoryReader) dryRunUpdate(outer context.Context, u update, o *evidence.Object) error {
	client := r.resource(u.api).Namespace(o.Namespace)
	var found *unstructured.Unstructured
	var err error
	if u.hung.Load() < mostTimeouts {
		ctx, cancel := context.WithTimeout(outer, timing.Call)
		began := time.Now()
		dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
		found, err = client.Patch(ctx, o.Name, types.MergePatchType, []byte("{}"), dryRun)
		cancel()
		o.Declared.Update = AnswerOf(err)
		if time.Since(began) > timing.Call/3 {
			u.hung.Add(1)
		}
	}
	if o.Exists() || u.custom || apierrors.IsNotFound(err) {
		return nil // a list has shown it, or would have
	}
	if found == nil {
		found, err = client.Get(outer, o.Name, metav1.GetOptions{})
	}
	if err != nil {
		return ignoreNotServed(u.api, o, err)
	}
	declaration := o.Declared
	*o = objectOf(u.api, found)
	o.Declared = declaration
	return nil
}

// ignoreNotServed lets an aggregated API be down. The object then counts as unread, and not as gone.
func ignoreNotServed(a api, o *evidence.Object, err error) error {
	if apierrors.IsNotFound(err) || !scheme.Scheme.IsGroupRegistered(a.Group) {
		return nil
	}
	return fmt.Errorf("reading %s: %w", o.Ref, err)
}
