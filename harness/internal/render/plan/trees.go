package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// tree moves a gitops component to its next version. Only the releases that differ move.
func (b *builder) tree(ctx context.Context, next *gitops.Version, stage *Stage) (moves, removed []string) {
	stage.trees = append(stage.trees, next)
	for _, name := range b.releasesOf(next.Component) {
		isDeclared := slices.ContainsFunc(next.Releases, func(d *source.Deployed) bool { return d.Name == name })
		stage.deletedByTool[name] = next.Deletes(name, b.records[name].tree)
		if stage.deletedByTool[name] && !isDeclared {
			removed = append(removed, name)
		}
	}
	for _, d := range next.Releases {
		before := b.installed[d.Name]
		isEmpty := d.Helm == nil && len(d.Charts)+len(d.Objects) == 0 && d.Fault == nil
		isSame := before != nil && before.Deployed != nil && before.Deployed.Digest == d.Digest && !stage.deletedByTool[d.Name]
		if isSame || before == nil && isEmpty || !b.moves(d.Name, stage) {
			continue
		}
		b.records[d.Name] = record{tree: next}
		moves = append(moves, b.deployed(ctx, d, stage))
	}
	return moves, removed
}

func (b *builder) deployed(ctx context.Context, d *source.Deployed, stage *Stage) (move string) {
	before, known := b.installed[d.Name], len(b.Problems)
	release := b.Deployed(ctx, d, b.targetFor(before != nil && !stage.deletedByTool[d.Name], d.Helm != nil || d.Charts != nil))
	// Helm renders a release that is installed anew as an install.
	if before != nil && release.Chart != nil && before.Chart != nil && reinstalls(before, release) {
		release = b.Deployed(ctx, d, b.targetFor(false, true))
	}
	if d.Tool != "" && len(b.Problems) > known {
		b.adviseSkip(d.Name, known)
	}
	b.installed[d.Name], stage.Releases = release, append(stage.Releases, release)
	return describeMove(before, release)
}

// adviseSkip says what to do about a release's problems, which begin at an index.
// One that an earlier step had too is given once, at its newest place.
func (b *builder) adviseSkip(name string, first int) {
	advice := fmt.Sprintf("\n  So %s cannot be rehearsed. %s", name, gitops.SkipAdvice(name))
	found := slices.Clone(b.Problems[first:])
	earlier := slices.DeleteFunc(b.Problems[:first], func(old input.Problem) bool {
		return slices.ContainsFunc(found, func(p input.Problem) bool { return p.Message+advice == old.Message })
	})
	for i := range found {
		found[i].Message += advice
	}
	b.Problems = slices.Concat(earlier, found)
}

// releasesOf names the installed releases of a gitops component, in the reverse of their order in its tree.
func (b *builder) releasesOf(component string) (names []string) {
	listed := map[string]bool{}
	for _, release := range slices.Backward(b.reading.Releases) {
		if tree := b.records[release.Name].tree; tree != nil && tree.Component == component && !listed[release.Name] {
			names, listed[release.Name] = append(names, release.Name), true
		}
	}
	return names
}

// restarts puts its releases that have workloads in the place of each gitops component.
func (b *builder) restarts(written []scenario.Restart) (restarts []scenario.Restart) {
	for _, r := range written {
		names := b.releasesOf(r.Component)
		if names == nil {
			restarts = append(restarts, r)
		}
		for _, name := range slices.Backward(names) {
			if slices.ContainsFunc(b.installed[name].Objects, object.IsWorkload) {
				restarts = append(restarts, scenario.Restart{Pos: r.Pos, Component: name})
			}
		}
	}
	if restarts == nil && written != nil {
		b.Problems.Add(written[0].Pos, "%s has no workload to restart", written[0].Component)
	}
	return restarts
}

// outcomes tells the reading what a step does to each release.
func (p *Plan) outcomes(step int) map[string]gitops.Outcome {
	all := map[string]gitops.Outcome{}
	for _, c := range p.Stages[step].Changes {
		all[c.Name] = gitops.Outcome{Old: c.Old, New: c.New, Differs: c.Differs}
	}
	return all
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
