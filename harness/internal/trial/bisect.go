package trial

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/component"
	"github.com/kube-rehearse/rehearse/harness/internal/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/suite"
)

// Blame is the end of a bisection.
type Blame struct {
	Conclusion
	// Culprits are sets of changes, each enough to bring the failure, and none with a change to spare.
	Culprits [][]string
	// FirstBad is the first version that brings it.
	FirstBad string
}

const kubernetes = "kubernetes"

// shows runs a variant, and tells whether it has one of the faults. It is an error if the run did not get far enough to tell.
func (t *Trial) shows(ctx context.Context, variant *suite.Scenario, faults []finding.Finding) (bool, error) {
	o := t.run(ctx, variant, 0, nil)
	if slices.ContainsFunc(o.faults, func(f finding.Finding) bool {
		return slices.ContainsFunc(faults, func(want finding.Finding) bool { return want.ID == f.ID })
	}) {
		return true, nil
	} else if len(o.result.Errors) > 0 {
		return false, fmt.Errorf("%s: %s", o.result.Name, o.result.Errors[0])
	} else if last := o.evidence.Steps[len(o.evidence.Steps)-1]; last.Failure != nil {
		return false, fmt.Errorf("%s failed in another way, in step %d", o.result.Name, last.Index)
	}
	return false, nil
}

// targets are the faults to follow: the expected ones if there are any, and of those the causes.
func (t *Trial) targets(o *outcome) []finding.Finding {
	if expected := slices.DeleteFunc(slices.Clone(o.faults), func(f finding.Finding) bool { return !check.Expected(f, t.expect()) }); len(expected) > 0 {
		return roots(expected)
	}
	return roots(o.faults)
}

// moves names what the scenario upgrades. Kubernetes is first, since runs without it are quicker.
func moves(s *scenario.Scenario) (names []string) {
	for _, step := range s.Steps {
		if step.Upgrade == nil {
			continue
		} else if step.Upgrade.Kubernetes != nil && !slices.Contains(names, kubernetes) {
			names = slices.Insert(names, 0, kubernetes)
		}
		moved := slices.Clone(step.Upgrade.Removed)
		for _, c := range step.Upgrade.Components {
			moved = append(moved, c.Name)
		}
		names = append(names, without(moved, names...)...)
	}
	return names
}

func without(names []string, drop ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
}

// moving gives the scenario with only these upgrades. A step that is left empty stays, so that the others keep their numbers.
func moving(s scenario.Scenario, names []string) scenario.Scenario {
	s.Steps = slices.Clone(s.Steps)
	for i, step := range s.Steps {
		if step.Rollback != nil {
			back := *step.Rollback
			back.IfUpgraded = true
			s.Steps[i].Rollback = &back
		}
		if step.Upgrade == nil {
			continue
		}
		up := *step.Upgrade
		up.Components = slices.DeleteFunc(slices.Clone(up.Components), func(c scenario.Component) bool { return !slices.Contains(names, c.Name) })
		up.Removed = without(up.Removed, without(up.Removed, names...)...)
		if !slices.Contains(names, kubernetes) {
			up.Kubernetes = nil
		}
		s.Steps[i].Upgrade, s.Steps[i].Name = &up, ""
		if up.Kubernetes == nil && len(up.Components)+len(up.Removed) == 0 {
			s.Steps[i].Upgrade, s.Steps[i].Name = nil, "nothing moves"
		}
	}
	return s
}

// culprits finds the smallest set that is red, takes it away, and goes on until what is left is green.
// If that is never, the failure needs no change at all.
func culprits(all []string, red func([]string) (bool, error)) (found [][]string, innocent []string, err error) {
	for left := all; len(left) > 0; {
		least := left
		for _, name := range left {
			if rest := without(least, name); len(rest) > 0 {
				if still, err := red(rest); err != nil {
					return nil, nil, err
				} else if still {
					least = rest
				}
			}
		}
		found, left = append(found, least), without(left, least...)
		if still, err := red(left); err != nil || !still {
			return found, left, err
		}
	}
	return nil, all, nil
}

// Bisect finds which of the scenario's upgrades bring its failure.
func (t *Trial) Bisect(ctx context.Context) (b Blame) {
	red, stop := t.red(ctx, nil)
	if stop != nil {
		return Blame{Conclusion: *stop}
	}
	spec, targets := t.scenario.Plan.Scenario, t.targets(red)
	all := moves(spec)
	if !slices.ContainsFunc(targets, func(f finding.Finding) bool { return f.Step > 0 }) {
		all = nil // the starting stack has it
	}
	tried := map[string]bool{}
	var runs []string
	found, innocent, err := culprits(all, func(names []string) (bool, error) {
		label := cmp.Or(strings.Join(names, " and "), "nothing")
		if shown, ok := tried[label]; ok {
			return shown, nil
		}
		variant, err := t.scenario.Vary(ctx, "only-"+strings.ReplaceAll(label, " ", "-"), moving(*spec, names), plan.Fix{})
		if err == nil {
			tried[label], err = t.shows(ctx, variant, targets)
		}
		if err == nil {
			runs = append(runs, fmt.Sprintf("  %s  moving only %s", colour[tried[label]], label))
		}
		return tried[label], err
	})
	switch {
	case err != nil:
		b.Conclusion = conclude(finding.Error, "could not tell: %v", err)
	case found == nil:
		b.Conclusion = conclude(finding.Fail, "no upgrade is to blame: the failure comes without any")
	default:
		b.Verdict, b.Culprits = finding.Pass, found
		for _, names := range found {
			b.say("culprit: %s", strings.Join(t.withVersions(names), " together with "))
		}
		if len(innocent) > 0 {
			b.say("not to blame: %s", strings.Join(t.withVersions(innocent), ", "))
		}
	}
	b.tell(targets, runs)
	return b
}

var colour = map[bool]string{true: "red  ", false: "green"}

func (b *Blame) tell(targets []finding.Finding, runs []string) {
	for _, f := range targets {
		b.say("the failure: %s", f.Message)
	}
	b.Lines = append(b.Lines, report.Under("the runs:", runs)...)
}

func (t *Trial) withVersions(names []string) (described []string) {
	versions := t.scenario.Plan.Versions()
	for _, name := range names {
		described = append(described, strings.TrimSpace(name+" "+versions[name]))
	}
	return described
}

// FirstBad searches a variable's values, oldest first, for the first that brings the failure that the last has.
// Its error is bad input, and comes before any cluster.
func (t *Trial) FirstBad(ctx context.Context, variable string, values []string) (b Blame, err error) {
	spec := t.scenario.Plan.Scenario
	if _, declared := spec.Vars[variable]; !declared {
		return b, input.Problems{{Pos: spec.Pos, Message: fmt.Sprintf("the scenario has no variable %q%s", variable, spec.Vars.Suggest(variable))}}
	}
	if len(values) < 2 {
		return b, input.Problems{{Message: "give at least two values of " + variable + ", as " + variable + "=A,B"}}
	}
	variants := make([]*suite.Scenario, len(values))
	for i, value := range values {
		set := map[string]string{}
		for _, layer := range []map[string]string{t.scenario.Machine.Set, spec.Cell, {variable: value}} {
			maps.Copy(set, layer)
		}
		read, err := scenario.Load([]string{spec.File}, set, component.All())
		if err == nil {
			read[0].WatchAtLeast(t.scenario.Machine.Settle)
			variants[i], err = t.scenario.Vary(ctx, variable+"-"+value, *read[0], plan.Fix{})
		}
		if err != nil {
			return b, err
		}
	}
	good, bad := -1, len(values)-1
	newest := t.run(ctx, variants[bad], 0, nil)
	if len(newest.faults) == 0 && len(newest.result.Errors) > 0 {
		return Blame{Conclusion: conclude(finding.Error, "could not tell: %s", newest.result.Errors[0])}, nil
	} else if len(newest.faults) == 0 {
		return Blame{Conclusion: conclude(finding.Fail, "no version is to blame: the last, %s, is green", values[bad])}, nil
	}
	targets, runs := t.targets(newest), []string{"  " + colour[true] + "  " + values[bad]}
	for bad-good > 1 {
		middle := (good + bad + 1) / 2
		shown, err := t.shows(ctx, variants[middle], targets)
		if err != nil {
			b.Conclusion = conclude(finding.Error, "could not tell of %s: %v", values[middle], err)
			b.tell(targets, runs)
			return b, nil
		}
		runs = append(runs, "  "+colour[shown]+"  "+values[middle])
		if shown {
			bad = middle
		} else {
			good = middle
		}
	}
	b.Conclusion, b.FirstBad = conclude(finding.Pass, "first bad: %s=%s, the first in the list; an earlier one may be bad too", variable, values[bad]), values[bad]
	if good >= 0 {
		b.Conclusion = conclude(finding.Pass, "first bad: %s=%s; the last good is %s", variable, values[bad], values[good])
	}
	b.tell(targets, runs)
	return b, nil
}
