package gitops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// expansion rewrites one scenario.
type expansion struct {
	*Session
	spec    scenario.Scenario
	reading *scenario.Reading
	// series holds each gitops component, by its name.
	series map[string]*series
	// names holds every component's name that is taken.
	names map[string]bool
	// plain holds the other components that are installed at this point.
	plain    map[string]bool
	problems input.Problems
}

// Expand gives the scenario with each gitops component replaced by its releases, and each at by the paths of that
// revision's files. A scenario with neither is returned as it is. Its error is input.Problems, unless ctx has ended.
func (s *Session) Expand(ctx context.Context, spec *scenario.Scenario) (*scenario.Scenario, error) {
	e := &expansion{
		Session: s, spec: *spec, reading: &scenario.Reading{Compares: spec.Compares || comparesRevisions(spec)},
		series: map[string]*series{}, plain: map[string]bool{},
		names: map[string]bool{"kubernetes": true, "all": true, plan.FixName: true},
	}
	if !slices.ContainsFunc(allComponents(spec), needsExpanding) {
		return spec, nil
	}
	e.spec.Reading = e.reading
	e.readTrees(ctx)
	for _, name := range slices.Sorted(maps.Keys(e.series)) {
		if len(e.problems) == 0 {
			e.series[name].decide(ctx, e)
		}
	}
	if len(e.problems) == 0 {
		e.rewrite(ctx)
	}
	return &e.spec, cmp.Or(context.Cause(ctx), e.problems.Err())
}

func needsExpanding(c scenario.Component) bool { return c.GitOps.Value != "" || c.At.Value != "" }

// stacks gives the starting stack, and then each upgrade.
func stacks(spec *scenario.Scenario) []scenario.Stack {
	all := []scenario.Stack{spec.Stack}
	for _, step := range spec.Steps {
		if step.Upgrade != nil {
			all = append(all, *step.Upgrade)
		}
	}
	return all
}

func allComponents(spec *scenario.Scenario) (all []scenario.Component) {
	for _, stack := range stacks(spec) {
		all = append(all, stack.Components...)
	}
	return all
}

// comparesRevisions reports whether all that a scenario's one upgrade does is to go from one revision to another.
func comparesRevisions(spec *scenario.Scenario) bool {
	all := stacks(spec)
	if len(all) != 2 || all[1].Kubernetes != nil || all[1].Removed != nil || spec.Expect != nil {
		return false
	}
	for _, next := range all[1].Components {
		isEarlier := func(old scenario.Component) bool { return old.Name == next.Name && old.At.Value != next.At.Value }
		if !slices.ContainsFunc(all[0].Components, isEarlier) {
			return false
		}
	}
	return true
}

// readTrees reads every version of every gitops component, since what one needs the others install too.
func (e *expansion) readTrees(ctx context.Context) {
	kubernetes := scenario.DefaultKubernetes
	for _, stack := range stacks(&e.spec) {
		if stack.Kubernetes != nil {
			kubernetes = cmp.Or(stack.Kubernetes.Version, kubernetes)
		}
		for _, c := range stack.Components {
			if c.GitOps.Value == "" {
				e.names[c.Name] = true
				continue
			}
			c = e.relocateSettings(ctx, c)
			c.Vars = source.MergeValues(e.spec.Vars, c.Vars)
			t, err := e.read(ctx, Side{Component: c, Kubernetes: kubernetes, mayBeGone: e.series[c.Name].hadAtRevision(c.GitOps)})
			if err != nil {
				e.fail(c.Pos, err)
				continue
			}
			if e.series[c.Name] == nil {
				e.series[c.Name] = &series{name: c.Name, at: c.Pos, rolledBack: map[string]bool{}}
			}
			e.series[c.Name].trees = append(e.series[c.Name].trees, t)
		}
	}
}

func (e *expansion) fail(at input.Pos, err error) {
	if _, placed := errors.AsType[input.Problems](err); placed {
		e.problems.Gather(err)
	} else {
		e.problems.Add(at, "%v", err)
	}
}

func (e *expansion) rewrite(ctx context.Context) {
	e.spec.Stack = e.stack(ctx, e.spec.Stack)
	for _, s := range e.series {
		s.history = nil // the starting stack is no upgrade
	}
	e.spec.Steps = slices.Clone(e.spec.Steps)
	for i := range e.spec.Steps {
		step := &e.spec.Steps[i]
		step.Compares = e.reading.Compares
		switch {
		case step.Upgrade != nil:
			step.Upgrade = new(e.stack(ctx, *step.Upgrade))
			up := step.Upgrade
			if up.Kubernetes == nil && len(up.Components)+len(up.Removed) == 0 && !e.reading.Compares {
				e.problems.Add(step.Pos, "this upgrade changes none of the releases that are installed")
			}
		case step.Rollback != nil:
			step.Rollback = new(e.rollback(*step.Rollback))
		case step.Restart != nil:
			step.Restart = e.restart(step.Restart)
		}
	}
}

func (e *expansion) stack(ctx context.Context, written scenario.Stack) scenario.Stack {
	stack := scenario.Stack{Pos: written.Pos, Kubernetes: written.Kubernetes}
	for _, name := range written.Removed {
		e.remove(name, &stack)
	}
	for _, c := range written.Components {
		s := e.series[c.Name]
		if c.GitOps.Value == "" {
			if s != nil && s.current != nil {
				s.move(nil, &stack)
			}
			e.plain[c.Name] = true
			stack.Components = append(stack.Components, e.relocate(ctx, c))
			continue
		}
		if e.plain[c.Name] {
			e.remove(c.Name, &stack)
		}
		s.move(s.trees[s.used], &stack)
		s.used++
	}
	return stack
}

func (e *expansion) remove(name string, stack *scenario.Stack) {
	if s := e.series[name]; s != nil && s.current != nil {
		s.move(nil, stack)
		return
	}
	delete(e.plain, name)
	stack.Removed = append(stack.Removed, name)
}

// rollback puts, in the place of a gitops component, the releases that its last upgrade moved.
func (e *expansion) rollback(written scenario.Rollback) scenario.Rollback {
	r := written
	r.Names, r.IfUpgraded = nil, e.reading.Compares && written.All
	for _, s := range e.series {
		if written.All {
			moved := s.undo()
			r.Except = append(r.Except, slices.DeleteFunc(slices.Collect(maps.Values(s.names)), func(name string) bool {
				return slices.Contains(moved, name)
			})...)
		}
	}
	for _, name := range written.Names {
		s := e.series[name.Value]
		switch {
		case s == nil:
			r.Names = append(r.Names, name)
			for _, owner := range e.series {
				owner.undoOne(name.Value)
			}
		case len(s.history) == 0:
			e.problems.Add(name.Pos, "%s has no upgrade to roll back", name.Value)
		default:
			moved := s.undo()
			r.Names = append(r.Names, scenario.Texts(name.Pos, moved...)...)
			r.IfUpgraded = r.IfUpgraded || len(moved) == 0
		}
	}
	return r
}

func (e *expansion) restart(written []scenario.Restart) (restarts []scenario.Restart) {
	for _, r := range written {
		s := e.series[r.Component]
		if s == nil || s.current == nil {
			restarts = append(restarts, r)
			continue
		}
		for _, u := range s.installed(s.current) {
			if u.isChart() || slices.ContainsFunc(s.objectsOf(u), isWorkload) {
				restarts = append(restarts, scenario.Restart{Pos: r.Pos, Component: s.names[u.id]})
			}
		}
	}
	if restarts == nil {
		e.problems.Add(written[0].Pos, "%s has no workload to restart", written[0].Component)
	}
	return restarts
}
