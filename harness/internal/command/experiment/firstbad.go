package experiment

import (
	"context"
	"fmt"
	"maps"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// FirstBad searches a variable's values, oldest first, for the first that brings the failure that the last has.
// It blames only a value that has failed alike twice. Its error is bad input, and comes before any cluster.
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
		if variants[i], err = t.withValue(ctx, variable, value, ""); err != nil {
			return b, err
		}
	}
	good, bad := -1, len(values)-1
	defer t.dropEarly()
	outcomes := map[int]*outcome{bad: t.runBeside(ctx, variants[bad], 0, searchOrder(variants, good, bad)...)}
	if len(outcomes[bad].faults)+len(outcomes[bad].result.Errors) == 0 {
		return Blame{Conclusion: conclude(finding.Fail, "no version is to blame: the last, %s, is green", values[bad])}, nil
	}
	targets, stop := t.targets(outcomes[bad])
	if stop != nil {
		return Blame{Conclusion: *stop}, nil
	}
	q := &inquiry{Trial: t, targets: targets, runs: []string{"  red    " + values[bad]}}
	cannotTell := func(value string, err error) Blame {
		c := conclude(finding.Error, "could not tell of %s: %v", value, err)
		q.tell(&c)
		return Blame{Conclusion: c}
	}
	for bad-good > 1 {
		middle := (good + bad + 1) / 2
		outcomes[middle] = t.runBeside(ctx, variants[middle], 0, searchOrder(variants, good, bad)[1:]...)
		shown, err := q.shows(outcomes[middle], values[middle])
		switch {
		case err != nil:
			return cannotTell(values[middle], err), nil
		case shown:
			bad = middle
		default:
			good = middle
		}
	}
	again, err := t.withValue(ctx, variable, values[bad], againSuffix)
	if err == nil {
		err = q.confirm(outcomes[bad], t.runBeside(ctx, again, 0), values[bad])
	}
	if err != nil {
		return cannotTell(values[bad], err), nil
	}
	b.Verdict, b.FirstBad = finding.Pass, values[bad]
	switch {
	case good < 0:
		b.say("first bad: %s=%s, the first in the list; an earlier one may be bad too", variable, b.FirstBad)
	case len(outcomes[good].faults) > 0:
		b.say("first bad: %s=%s; %s has another fault, which may hide this one", variable, b.FirstBad, values[good])
	default:
		b.say("first bad: %s=%s; the last good is %s", variable, b.FirstBad, values[good])
	}
	q.tell(&b.Conclusion)
	return b, nil
}

// withValue renders the scenario with another value of one variable. The name of its run ends in suffix.
func (t *Trial) withValue(ctx context.Context, variable, value, suffix string) (*suite.Scenario, error) {
	spec, set := t.scenario.Plan.Scenario, map[string]string{}
	for _, layer := range []map[string]string{spec.Cell, t.scenario.Machine.Set, {variable: value}} {
		maps.Copy(set, layer)
	}
	read, err := scenario.Load([]string{spec.File}, set, component.All())
	if err != nil {
		return nil, err
	}
	read[0].WatchAtLeast(t.scenario.Machine.Settle)
	return t.scenario.Vary(ctx, variable+"-"+value+suffix, plan.Input{Scenario: read[0], Compares: t.scenario.Plan.Compares})
}

// searchOrder gives the variants between a good and a bad one: the middle, then the middles of both halves, and so on.
func searchOrder(variants []*suite.Scenario, good, bad int) (order []*suite.Scenario) {
	type span struct{ good, bad int }
	for spans := []span{{good, bad}}; len(spans) > 0; spans = spans[1:] {
		s := spans[0]
		if s.bad-s.good > 1 {
			middle := (s.good + s.bad + 1) / 2
			order = append(order, variants[middle])
			spans = append(spans, span{s.good, middle}, span{middle, s.bad})
		}
	}
	return order
}
