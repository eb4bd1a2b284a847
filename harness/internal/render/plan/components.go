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
	for _, c := range stack.Components {
		b.named[c.Name] = true
	}
	for _, c := range stack.Components {
		if stage.Upgrade != nil && isCNI(c) && !b.ownCNI {
			b.Problems.Add(c.Pos, "%s is a CNI, and the cluster starts with kind's own; put it in the starting stack", c.Name)
		}
		moves = append(moves, b.component(ctx, c, stage))
	}
	for _, name := range stack.Removed {
		delete(b.installed, name)
		delete(b.history, name)
		delete(b.named, name)
		moves = append(moves, name+" (removed)")
	}
	stage.Removed = stack.Removed
	return moves
}

func (b *builder) component(ctx context.Context, c scenario.Component, stage *Stage) (move string) {
	before, history := b.installed[c.Name], b.history[c.Name]
	b.written[c.Name] = c
	target := b.target
	target.Kubernetes, target.Upgrade = "v"+b.kubernetes.Version.String(), before != nil
	for _, other := range b.installed {
		target.APIs = append(target.APIs, other.APIs()...)
		if other.Deployed != nil && other.Chart != nil { // an upgrade leaves them stale, but they are served
			target.APIs = append(target.APIs, (&source.Release{Objects: other.Chart.SkippedCRDs}).APIs()...)
		}
	}
	builtIn, isBuiltIn := component.Of(c)
	if !isBuiltIn {
		b.installed[c.Name] = b.Component(ctx, c, target)
		stage.Releases = append(stage.Releases, b.installed[c.Name])
		return describeMove(before, b.installed[c.Name])
	}
	result, version := builtIn.Render(ctx, c, component.Request{Renderer: &b.Renderer, Target: target, History: history})
	if version == nil {
		b.installed[c.Name] = &source.Release{Name: c.Name}
		return c.Name
	}
	for _, need := range result.Needs {
		has := b.history[need.Name]
		if !b.named[need.Name] && (has == nil || has[len(has)-1].String() != need.Version.Value) {
			b.component(ctx, need, stage)
		} else if b.installed[need.Name] == nil {
			b.Problems.Add(c.Pos, "%s needs %s, which must come before it", c.Name, need.Name)
		}
	}
	stage.Releases = append(stage.Releases, result.Releases...)
	b.installed[c.Name], b.history[c.Name] = result.Releases[len(result.Releases)-1], append(history, version)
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
