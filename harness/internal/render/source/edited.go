package source

import "github.com/kube-rehearse/rehearse/harness/internal/model/object"

// LastEdit changes an object in place, and reports whether it is to be kept.
type LastEdit func(object.Object) (keep bool)

// Edited gives the release with one more edit, which also holds for what Helm renders in a cluster.
func (rel *Release) Edited(edit LastEdit) *Release {
	each := func(objects []object.Object) (kept []object.Object) {
		for _, o := range objects {
			if o = o.Copy(); edit(o) {
				kept = append(kept, o)
			}
		}
		return kept
	}
	edited := *rel
	edited.Objects, edited.Edits.last = each(rel.Objects), edit
	if rel.Chart != nil {
		edited.Chart = new(*rel.Chart)
		edited.Chart.Hooks, edited.Chart.CRDs = each(rel.Chart.Hooks), each(rel.Chart.CRDs)
	}
	return &edited
}
