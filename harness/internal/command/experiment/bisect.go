package experiment

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Blame is the end of a bisection.
type Blame struct {
	Conclusion
	// Culprits are sets of changes, each enough to bring the failure, and none with a change to spare.
	Culprits [][]string
	// FirstBad is the first version that brings it.
	FirstBad string
}

func without(names []string, drop ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(drop, name) })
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

// Bisect finds which of the scenario's upgrades bring its failure. It blames only what has failed alike twice.
func (t *Trial) Bisect(ctx context.Context) (b Blame) {
	search := &subsets{
		inquiry: inquiry{Trial: t}, all: t.scenario.Plan.Moves(),
		variants: map[string]*suite.Scenario{}, shown: map[string]bool{}, outcomes: map[string]*outcome{},
	}
	t.beginEarly(ctx, search.likely(ctx, nil))
	defer t.dropEarly()
	red, stop := t.red(ctx, nil)
	if stop == nil {
		search.targets, stop = t.targets(red)
	}
	if stop != nil {
		return Blame{Conclusion: *stop}
	}
	search.outcomes[labelOf(search.all)] = red
	if !slices.ContainsFunc(search.targets, func(f finding.Finding) bool { return f.Step > 0 }) {
		search.all = nil // the starting stack has it
	}
	found, innocent, err := culprits(search.all, func(names []string) (bool, error) { return search.isRed(ctx, names) })
	for i := 0; err == nil && i < len(found); i++ {
		err = search.repeat(ctx, found[i])
	}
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
	search.tell(&b.Conclusion)
	return b
}

// subsets runs the scenario with only some of its upgrades. Its variants are by name, and its other maps by label.
type subsets struct {
	inquiry
	all      []string
	variants map[string]*suite.Scenario
	shown    map[string]bool
	outcomes map[string]*outcome
}

func labelOf(names []string) string { return cmp.Or(strings.Join(names, " and "), "nothing") }

// variant renders the scenario with only these upgrades. The name of its run ends in suffix.
func (s *subsets) variant(ctx context.Context, names []string, suffix string) (*suite.Scenario, error) {
	name := "only-" + strings.ReplaceAll(labelOf(names), " ", "-") + suffix
	if s.variants[name] == nil {
		in := s.scenario.Plan.Again()
		in.Held = without(s.scenario.Plan.Moves(), names...)
		variant, err := s.scenario.Vary(ctx, name, in)
		if err != nil {
			return nil, err
		}
		s.variants[name] = variant
	}
	return s.variants[name], nil
}

func (s *subsets) isRed(ctx context.Context, names []string) (bool, error) {
	label := labelOf(names)
	if shown, known := s.shown[label]; known {
		return shown, nil
	}
	variant, err := s.variant(ctx, names, "")
	if err != nil {
		return false, err
	}
	s.outcomes[label] = s.runBeside(ctx, variant, 0, s.likely(ctx, variant)...)
	s.shown[label], err = s.shows(s.outcomes[label], "moving only "+label)
	return s.shown[label], err
}

// repeat runs a culprit a second time.
func (s *subsets) repeat(ctx context.Context, names []string) error {
	variant, err := s.variant(ctx, names, againSuffix)
	if err != nil {
		return err
	}
	return s.confirm(s.outcomes[labelOf(names)], s.runBeside(ctx, variant, 0), "moving only "+labelOf(names))
}

// likely gives the runs that the search needs besides the current one, if those not yet made turn out green.
func (s *subsets) likely(ctx context.Context, current *suite.Scenario) (next []*suite.Scenario) {
	// A variant that cannot be rendered is reported when it is needed.
	_, _, _ = culprits(s.all, func(names []string) (bool, error) {
		shown, known := s.shown[labelOf(names)]
		if known || len(next) == s.spare() {
			return shown, nil
		}
		variant, err := s.variant(ctx, names, "")
		if err == nil && variant != current && !slices.Contains(next, variant) {
			next = append(next, variant)
		}
		return false, err
	})
	return next
}

func (t *Trial) withVersions(names []string) (described []string) {
	versions := t.scenario.Plan.Versions()
	for _, name := range names {
		described = append(described, strings.TrimSpace(name+" "+versions[name]))
	}
	return described
}
