package source

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Edits are the changes that a component makes to its rendered objects.
type Edits struct {
	patches []scenario.Patch
	images  map[string]string
	// overlay is laid over the objects. With ownRoles, their own roles go first.
	overlay      []object.Object
	ownRoles     bool
	certificates certificates
	fix          Fix
	// postRenderers and noHooks are a HelmRelease's.
	postRenderers PostRenderers
	noHooks       bool
	// noGitOps drops the objects that are for Flux or Argo CD, since neither runs.
	noGitOps bool
	// last may be nil.
	last LastEdit
}

// Whole edits what a chart renders, given all at once. Its hooks may be among that; its crds/ is not.
func (e Edits) Whole(objects []object.Object) ([]object.Object, error) {
	objects, hooks, err := e.postRenderers.run(splitHooks(objects))
	if err != nil {
		return nil, err
	}
	return e.Each(append(e.combine(objects), hooks...))
}

func (e Edits) combine(objects []object.Object) []object.Object {
	given := func(kind, namespace, name string) bool {
		return slices.ContainsFunc(e.overlay, func(o object.Object) bool {
			return o.GetKind() == kind && o.GetName() == name && (o.GetNamespace() == namespace || o.GetNamespace() == "" || namespace == "")
		})
	}
	isRole := func(o object.Object) bool {
		return o.GroupVersionKind().Group == rbacv1.GroupName && strings.HasSuffix(o.GetKind(), "Role")
	}
	// A binding goes with its role, or it would pass for the cause of some denial.
	bindsDropped := func(binding object.Object) bool {
		kind, _, _ := unstructured.NestedString(binding.Object, "roleRef", "kind")
		name, _, _ := unstructured.NestedString(binding.Object, "roleRef", "name")
		return !given(kind, binding.GetNamespace(), name) &&
			slices.ContainsFunc(objects, func(o object.Object) bool { return isRole(o) && o.GetKind() == kind && o.GetName() == name })
	}
	return append(slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool {
		return given(o.GetKind(), o.GetNamespace(), o.GetName()) || e.ownRoles && (isRole(o) || bindsDropped(o))
	}), e.overlay...)
}

// Each returns edited copies, and adds nothing.
func (e Edits) Each(objects []object.Object) ([]object.Object, error) {
	var edited []object.Object
	var problems input.Problems
	for _, o := range objects {
		if e.noHooks && IsHelmHook(o) || e.noGitOps && IsForGitOps(o) {
			continue
		}
		o, fixed := e.fix.Replace(o.Copy())
		patches, keep := slices.Concat(e.patches, e.fix.Patches), true
		// The scenario's patch may be the very fault. A workload's are kept, since they fit it to the cluster.
		if fixed && Images([]object.Object{o}) == nil {
			patches = append(slices.DeleteFunc(slices.Clone(e.patches), func(p scenario.Patch) bool { return !p.Remove }), e.fix.Patches...)
		}
		for _, p := range patches {
			if !targets(p, o) {
				continue
			}
			keep = !p.Remove
			if !keep {
				break
			}
			if err := patch(o, p); err != nil {
				problems.Add(p.Pos, "patching %s: %v", o, err)
			}
		}
		if !keep {
			continue
		}
		rewriteImages(o, e.images)
		if o, keep, err := e.certificates.serve(o); err != nil {
			problems.Add(o.From, "%v", err)
		} else if keep && (e.last == nil || e.last(o)) {
			edited = append(edited, o)
		}
	}
	return edited, problems.Err()
}

func targets(p scenario.Patch, o object.Object) bool {
	return strings.EqualFold(p.Kind, o.GetKind()) && (p.Name == "" || p.Name == o.GetName()) &&
		(p.Namespace == "" || o.GetNamespace() == "" || p.Namespace == o.GetNamespace())
}

func missedTarget(p scenario.Patch, objects []object.Object) error {
	var names []string
	for _, o := range objects {
		names = append(names, o.GetKind(), o.GetKind()+" "+o.GetName())
	}
	want := strings.TrimSpace(p.Kind + " " + p.Name)
	others := slices.DeleteFunc(names, func(n string) bool { return n == want })
	return fmt.Errorf("the patch matches nothing: there is no %s%s", want, input.Suggest(want, others))
}

func patch(o object.Object, p scenario.Patch) error {
	data, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	// Both came from JSON, so they go back to it.
	merge, _ := json.Marshal(p.Merge)
	operations, _ := json.Marshal(p.JSON)
	switch typed, unknownKind := scheme.Scheme.New(o.GroupVersionKind()); {
	case p.JSON != nil:
		var decoded jsonpatch.Patch
		if decoded, err = jsonpatch.DecodePatch(operations); err == nil {
			data, err = decoded.Apply(data)
		}
	case p.Merge == nil:
	case unknownKind != nil:
		data, err = jsonpatch.MergePatch(data, merge)
	default:
		data, err = strategicpatch.StrategicMergePatch(data, merge, typed)
	}
	if err != nil {
		return err
	}
	return o.UnmarshalJSON(data)
}
