package plan

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Changes reports whether any upgrade of a component could change the cluster.
func (p *Plan) Changes() bool {
	for i, stage := range p.Stages {
		if stage.Upgrade == nil {
			continue
		}
		before := map[string]*source.Release{}
		installed := p.Installed(i - 1)
		for _, release := range installed {
			before[release.Name] = release
		}
		applied := source.NewApplied(installed)
		changes := func(next *source.Release) bool { return next.Changes(before[next.Name], applied) }
		if len(stage.Removed) > 0 || slices.ContainsFunc(stage.Releases, changes) {
			return true
		}
	}
	return false
}

// UnmatchedPatches names the patches of gitops components that match nothing. That is no fault, since the release
// that one is for may have been left out.
func (p *Plan) UnmatchedPatches() (warnings []string) {
	var places []input.Pos
	matched := map[input.Pos]bool{}
	for _, stage := range p.Stages {
		for _, release := range stage.Releases {
			for _, patch := range release.TreePatches {
				if !slices.Contains(places, patch.Pos) {
					places = append(places, patch.Pos)
				}
				matched[patch.Pos] = matched[patch.Pos] || patch.Matched
			}
		}
	}
	for _, at := range places {
		if !matched[at] {
			warnings = append(warnings, fmt.Sprintf("the patch at %s matches nothing that is installed", at.Where()))
		}
	}
	return warnings
}
