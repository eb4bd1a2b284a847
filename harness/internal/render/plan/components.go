package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func isCNI(c scenario.Component) bool {
	builtIn, ok := component.Of(c)
	return ok && builtIn.Network != nil
}

// cniFirst orders a starting stack, and gives the kind settings that its CNI needs.
func (b *builder) cniFirst(stack scenario.Stack) (scenario.Stack, scenario.Values) {
	cnis := slices.DeleteFunc(slices.Clone(stack.Components), func(c scenario.Component) bool { return !isCNI(c) })
	if len(cnis) == 0 {
		return stack, nil
	} else if len(cnis) > 1 {
		b.Problems.Add(cnis[1].Pos, "a stack has one CNI, and this one has %s already", cnis[0].Name)
	}
	stack.Components = slices.Concat(cnis, slices.DeleteFunc(slices.Clone(stack.Components), isCNI))
	builtIn, _ := component.Of(cnis[0])
	return stack, scenario.Values{"networking": map[string]any(builtIn.Network)}
}

// components renders a stack's components into a stage, and describes how each moves.
func (b *builder) components(ctx context.Context, stack scenario.Stack, stage *Stage) (moves []string) {
	var removed []string
	for _, name := range stack.Removed {
		if releases := b.releasesOf(name); releases != nil {
			removed = append(removed, releases...)
		} else {
			removed = append(removed, name)
		}
	}
	for _, c := range stack.Components {
		if r := b.records[c.Name]; c.GitOps.Value == "" {
			r.named = true
			b.records[c.Name] = r
		}
	}
	for _, written := range stack.Components {
		c, tree := b.reading.Of(b.step, written)
		if stage.Upgrade != nil && isCNI(c) && !b.ownCNI {
			b.Problems.Add(c.Pos, "%s is a CNI, and the cluster starts with kind's own; put it in the starting stack", c.Name)
		}
		// An upgrade may turn a gitops component into one of another kind, or the other way round.
		if tree == nil {
			removed = append(removed, b.releasesOf(c.Name)...)
		} else if b.installed[c.Name] != nil && b.records[c.Name].tree == nil {
			removed = append(removed, c.Name)
		}
		if tree != nil {
			more, gone := b.tree(ctx, tree, stage)
			moves, removed = append(moves, more...), append(removed, gone...)
		} else if b.moves(c.Name, stage) {
			moves = append(moves, b.component(ctx, c, stage))
		}
	}
	for _, name := range removed {
		if b.moves(name, stage) {
			delete(b.installed, name)
			delete(b.records, name)
			stage.Removed, moves = append(stage.Removed, name), append(moves, name+" (removed)")
		}
	}
	return moves
}

// targetFor gives the cluster as it stands. Only a chart asks for its APIs.
func (b *builder) targetFor(isUpgrade, hasChart bool) source.Target {
	target := b.target
	target.Kubernetes, target.Upgrade = "v"+b.kubernetes.Version.String(), isUpgrade
	for _, other := range b.installed {
		if !hasChart {
			break
		}
		target.APIs = append(target.APIs, other.APIs()...)
		if other.Deployed != nil && other.Chart != nil { // an upgrade leaves them stale, but they are served
			target.APIs = append(target.APIs, (&source.Release{Objects: other.Chart.SkippedCRDs}).APIs()...)
		}
	}
	return target
}

func (b *builder) component(ctx context.Context, c scenario.Component, stage *Stage) (move string) {
	before, r := b.installed[c.Name], b.records[c.Name]
	history := r.history
	r.written, r.tree = c, nil
	b.records[c.Name] = r
	target := b.targetFor(before != nil || b.isAlone && len(b.installed) > 0, true)
	builtIn, isBuiltIn := component.Of(c)
	if !isBuiltIn {
		release := b.Component(ctx, c, target)
		for i, o := range release.Objects {
			release.Objects[i].From.File = b.reading.Label(o.From.File)
		}
		b.installed[c.Name], stage.Releases = release, append(stage.Releases, release)
		return describeMove(before, release)
	}
	result, version := builtIn.Render(ctx, c, component.Request{Renderer: &b.Renderer, Target: target, History: history})
	if version == nil {
		b.installed[c.Name] = &source.Release{Name: c.Name}
		return c.Name
	}
	for _, need := range result.Needs {
		has := b.records[need.Name]
		switch {
		case b.isAlone:
		case !has.named && (has.history == nil || has.history[len(has.history)-1].String() != need.Version.Value):
			b.component(ctx, need, stage)
		case b.installed[need.Name] == nil:
			b.Problems.Add(c.Pos, "%s needs %s, which must come before it", c.Name, need.Name)
		}
	}
	stage.Releases, r.history = append(stage.Releases, result.Releases...), append(slices.Clip(history), version)
	b.installed[c.Name], b.records[c.Name] = result.Releases[len(result.Releases)-1], r
	b.installed[c.Name].Version = version.String()
	if history != nil && !history[len(history)-1].Equal(version) {
		return c.Name + " " + history[len(history)-1].String() + " → " + version.String()
	}
	return describeMove(before, b.installed[c.Name])
}

// allowances gives those of the components as they stand after a step, for that step alone.
func (b *builder) allowances(step int) []finding.Matcher {
	var all []finding.Matcher
	for _, name := range slices.Sorted(maps.Keys(b.installed)) {
		for _, m := range b.installed[name].Allow {
			m.Step = &step
			all = append(all, m)
		}
	}
	return all
}
