package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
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
func (t *Trial) shows(ctx context.Context, variant *suite.Scenario, faults []finding.Finding, likely []*suite.Scenario) (bool, error) {
	o := t.runBeside(ctx, variant, 0, likely...)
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
	expected := slices.DeleteFunc(slices.Clone(o.faults), func(f finding.Finding) bool { return !check.Expected(f, t.expect()) })
	if len(expected) > 0 {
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
	search := &subsets{
		Trial: t, all: moves(t.scenario.Plan.Scenario), variants: map[string]*suite.Scenario{}, shown: map[string]bool{},
	}
	t.beginEarly(ctx, search.likely(ctx, nil))
	defer t.dropEarly()
	red, stop := t.red(ctx, nil)
	if stop != nil {
		return Blame{Conclusion: *stop}
	}
	targets := t.targets(red)
	if !slices.ContainsFunc(targets, func(f finding.Finding) bool { return f.Step > 0 }) {
		search.all = nil // the starting stack has it
	}
	found, innocent, err := culprits(search.all, func(names []string) (bool, error) { return search.isRed(ctx, names, targets) })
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
	b.tell(targets, search.runs)
	return b
}

// subsets runs the scenario with only some of its upgrades. Its maps are by label.
type subsets struct {
	*Trial
	all      []string
	variants map[string]*suite.Scenario
	shown    map[string]bool
	runs     []string
}

func labelOf(names []string) string { return cmp.Or(strings.Join(names, " and "), "nothing") }

func (s *subsets) variant(ctx context.Context, names []string) (*suite.Scenario, error) {
	label := labelOf(names)
	if s.variants[label] == nil {
		spec := moving(*s.scenario.Plan.Scenario, names)
		variant, err := s.scenario.Vary(ctx, "only-"+strings.ReplaceAll(label, " ", "-"), spec, plan.Fix{})
		if err != nil {
			return nil, err
		}
		s.variants[label] = variant
	}
	return s.variants[label], nil
}

func (s *subsets) isRed(ctx context.Context, names []string, targets []finding.Finding) (bool, error) {
	label := labelOf(names)
	if shown, known := s.shown[label]; known {
		return shown, nil
	}
	variant, err := s.variant(ctx, names)
	if err != nil {
		return false, err
	}
	shown, err := s.shows(ctx, variant, targets, s.likely(ctx, variant))
	if err != nil {
		return false, err
	}
	s.shown[label] = shown
	s.runs = append(s.runs, fmt.Sprintf("  %s  moving only %s", colour[shown], label))
	return shown, nil
}

// likely gives the runs that the search needs besides the current one, if those not yet made turn out green.
func (s *subsets) likely(ctx context.Context, current *suite.Scenario) (next []*suite.Scenario) {
	// A variant that cannot be rendered is reported when it is needed.
	_, _, _ = culprits(s.all, func(names []string) (bool, error) {
		shown, known := s.shown[labelOf(names)]
		if known || len(next) == s.spare() {
			return shown, nil
		}
		variant, err := s.variant(ctx, names)
		if err == nil && variant != current && !slices.Contains(next, variant) {
			next = append(next, variant)
		}
		return false, err
	})
	return next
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
