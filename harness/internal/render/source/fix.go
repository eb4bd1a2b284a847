package source

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Fix is a candidate change to one component. It wins over what the scenario says.
type Fix struct {
	// Objects each take the place of the component's object of the same name.
	Objects []object.Object
	Values  scenario.Values
	Patches []scenario.Patch
}

// Replace gives the object that takes another's place, if there is one.
func (f Fix) Replace(o object.Object) (object.Object, bool) {
	i := slices.IndexFunc(f.Objects, func(fixed object.Object) bool { return object.SameName(fixed, o) })
	if i < 0 {
		return o, false
	}
	fixed := f.Objects[i].Copy()
	fixed.SetNamespace(cmp.Or(fixed.GetNamespace(), o.GetNamespace()))
	return fixed, true
}

// Owns tells whether the release has an object of this name, or has removed one.
func (rel *Release) Owns(o object.Object) bool {
	return slices.ContainsFunc(rel.All(), func(own object.Object) bool { return object.SameName(own, o) }) ||
		slices.ContainsFunc(rel.Edits.patches, func(p scenario.Patch) bool { return p.Remove && p.Name != "" && targets(p, o) })
}

// CheckPatches finds the patches that match none of the release's objects.
func (r *Renderer) CheckPatches(rel *Release, patches []scenario.Patch) {
	for _, p := range patches {
		if rel.Complete && !slices.ContainsFunc(rel.All(), func(o object.Object) bool { return targets(p, o) }) {
			r.fail(p.Pos, missedTarget(p, rel.All()))
		}
	}
}

// Patches reads a file of patches: a list as in a scenario, or partial objects as kustomize takes them.
func (r *Renderer) Patches(ctx context.Context, ref scenario.Text) (patches []scenario.Patch) {
	data, err := r.Read(ctx, Locate(ref))
	if err != nil {
		r.fail(ref.Pos, err)
		return nil
	}
	at := input.Pos{File: Public(ref.Value)}
	if unifiedDiff.Match(data) {
		r.Problems.Add(at, "this is a diff of files; apply it, and give the result to --fix")
		return nil
	}
	if patches, isList, err := scenario.ReadPatches(at.File, data); isList {
		r.fail(at, err)
		return patches
	}
	objects, err := Parse(at.File, data)
	r.fail(at, err)
	if err == nil && objects == nil {
		r.Problems.Add(at, "it holds no patch")
	}
	for _, o := range objects {
		patches = append(patches, scenario.Patch{Pos: o.From, Kind: o.GetKind(), Name: o.GetName(), Namespace: o.GetNamespace(), Merge: o.Object})
	}
	return patches
}

var unifiedDiff = regexp.MustCompile(`(?m)^@@ -\d+`)
