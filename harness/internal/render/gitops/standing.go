package gitops

import (
	"iter"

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
