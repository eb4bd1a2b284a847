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
		for _, layer := range []map[string]string{spec.Cell, t.scenario.Machine.Set, {variable: value}} {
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
	defer t.dropEarly()
	newest := t.runBeside(ctx, variants[bad], 0, searchOrder(variants, good, bad)...)
	if len(newest.faults) == 0 && len(newest.result.Errors) > 0 {
		return Blame{Conclusion: conclude(finding.Error, "could not tell: %s", newest.result.Errors[0])}, nil
	} else if len(newest.faults) == 0 {
		return Blame{Conclusion: conclude(finding.Fail, "no version is to blame: the last, %s, is green", values[bad])}, nil
	}
	targets, runs := t.targets(newest), []string{"  " + colour[true] + "  " + values[bad]}
	for bad-good > 1 {
		middle := (good + bad + 1) / 2
		likely := searchOrder(variants, good, bad)[1:]
		shown, err := t.shows(ctx, variants[middle], targets, likely)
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
	b.FirstBad = values[bad]
	b.Conclusion = conclude(finding.Pass, "first bad: %s=%s, the first in the list; an earlier one may be bad too", variable, values[bad])
	if good >= 0 {
		b.Conclusion = conclude(finding.Pass, "first bad: %s=%s; the last good is %s", variable, values[bad], values[good])
	}
	b.tell(targets, runs)
	return b, nil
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
