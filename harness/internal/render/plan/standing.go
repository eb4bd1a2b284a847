package plan

import (
	"iter"

	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
)

// Trees are the versions of gitops components that the stage moves to.
func (s Stage) Trees() []*gitops.Version { return s.trees }

// Standing places what a tree keeps in its cluster. It tells of each object whether Flux or Argo CD applies it.
func (s *State) Standing(tree *gitops.Version) iter.Seq2[*Object, bool] {
	return func(yield func(*Object, bool) bool) {
		for o := range tree.Standing() {
			placed := s.scopes.Place(o.Object, o.Namespace)
			if !yield(&Object{Object: placed, Key: placed.Key(), Component: tree.Component}, o.ByTool) {
				return
			}
		}
	}
}
