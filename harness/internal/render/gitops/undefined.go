package gitops

import (
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// dropUndefined leaves out the objects whose CRDs come from outside the repository, since the cluster would refuse
// them. One that changes, comes or goes stays: leaving it out would pass a change that was not rehearsed.
func (s *revisions) dropUndefined(isWholeStack bool) {
	if !isWholeStack {
		return
	}
	for _, t := range s.trees {
		for _, rel := range t.releases {
			if s.installedFully[rel.id] && rel.isChart() && rel.rendered != nil && rel.rendered.err != nil {
				return // it may be the one that defines them
			}
		}
	}
	changed := map[object.Key]bool{}
	for i, t := range s.trees[1:] {
		for id := range s.changed {
			for _, o := range changedObjects(s.trees[i].byID[id], t.byID[id]) {
				changed[o.key] = true
			}
		}
	}
	dropped, kept := map[string]bool{}, map[string]bool{}
	for _, t := range s.trees {
		for _, rel := range t.releases {
			for _, o := range filter(s.objectsOf(rel), s.isUndefined) {
				if kind := o.key.GroupKind().String(); changed[o.key] {
					kept[kind] = true
				} else {
					s.dropped[o.key], dropped[kind] = true, true
				}
			}
		}
	}
	s.reading.noteAll("left out, as no release that could be read defines them, the objects of these kinds", slices.Sorted(maps.Keys(dropped)))
	s.reading.noteAll("objects of these kinds changed, and no release that could be read defines them; unless an operator does, "+
		"add their CRDs to the scenario that init --base writes", slices.Sorted(maps.Keys(kept)))
}

func (c *choice) isUndefined(o *owned) bool { return c.undefined[o.key.GroupKind()] }
