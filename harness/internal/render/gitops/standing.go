package gitops

import (
	"iter"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Standing is an object that a tree keeps in its cluster, whether or not a rehearsal installs it.
type Standing struct {
	object.Object
	// Namespace is that of its release.
	Namespace string
	// ByTool is true if Flux or Argo CD applies it. Neither creates a namespace unasked.
	ByTool bool
}

// Standing gives the written objects, and then Flux's and Argo CD's own. It lacks what charts render.
func (v *Version) Standing() iter.Seq[Standing] {
	return func(yield func(Standing) bool) {
		for _, rel := range v.tree.releases {
			for _, o := range rel.objects {
				if !yield(Standing{o, rel.namespace, rel.deployed.Tool != ""}) {
					return
				}
			}
		}
		for ref, o := range v.tree.settings {
			if !yield(Standing{Object: o, Namespace: ref.Namespace}) {
				return
			}
		}
	}
}

// Unapplied gives the objects that the tool applies and that a rehearsal does not: the declarations, the sources, and
// those that Secrets are made from.
func (v *Version) Unapplied() []object.Object {
	objects := slices.AppendSeq(slices.Clone(v.tree.external), maps.Values(v.tree.settings))
	slices.SortFunc(objects, func(a, b object.Object) int { return a.Key().Compare(b.Key()) })
	return objects
}

// CRDs gives those that are written in the tree, and those of the charts that have been rendered.
func (v *Version) CRDs() (crds []object.Object) {
	for _, rel := range v.tree.releases {
		objects := rel.objects
		if rel.rendered != nil {
			objects = rel.rendered.objects
		}
		crds = append(crds, filter(objects, func(o object.Object) bool { return o.Is(object.CRDKind) })...)
	}
	return crds
}
