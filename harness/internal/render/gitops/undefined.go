package gitops

import (
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// dropUndefined leaves out the objects whose CRDs come from outside the repository, since the cluster would refuse
// them. One that is new or changed stays: leaving it out would pass a change that was not rehearsed.
func (s *series) dropUndefined(isWholeStack bool) {
	for _, t := range s.trees {
		for _, u := range t.units {
			if s.whole[u.id] && u.rendered != nil && u.rendered.err != nil {
				return // it may be the one that defines them
			}
		}
	}
	changed := map[string]bool{}
	for i, t := range s.trees[1:] {
		for id := range s.changed {
			for _, change := range changedObjects(s.trees[i].byID[id], t.byID[id]) {
				if change.unit == t.byID[id] {
					changed[change.unit.keyOf(change.Object)] = true
				}
			}
		}
	}
	dropped, kept := map[string]bool{}, map[string]bool{}
	for _, t := range s.trees {
		for _, u := range t.units {
			for _, o := range s.objectsOf(u) {
				if !s.isUndefined(o) {
					continue
				}
				kind := o.GroupVersionKind().GroupKind().String()
				if key := u.keyOf(o); isWholeStack && !changed[key] {
					s.dropped[key], dropped[kind] = true, true
				} else if isWholeStack {
					kept[kind] = true
				}
			}
		}
	}
	s.noteAll("left out, as no release that could be read defines them, the objects of these kinds", slices.Sorted(maps.Keys(dropped)))
	s.noteAll("objects of these kinds changed, and no release that could be read defines them; unless an operator does, "+
		"add their CRDs to the scenario that init --base writes", slices.Sorted(maps.Keys(kept)))
}

func (c *choice) isUndefined(o object.Object) bool {
	return c.undefined[o.GroupVersionKind().GroupKind()]
}
