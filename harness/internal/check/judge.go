package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// Judge gives a run's findings and verdict.
func Judge(run *evidence.Run) report.Scenario {
	l := newLedger(run)
	result := report.Scenario{
		Name: run.Scenario, File: run.File, Rerun: string(run.Rerun), Strict: run.Strict, Images: map[string]string{},
		Steps: []report.Step{}, Notes: []string{},
	}
	for _, o := range run.Observations() {
		for _, pod := range o.State.Pods {
			maps.Copy(result.Images, pod.Digests)
		}
	}
	maps.Copy(result.Images, run.Images)
	for _, err := range run.Errors {
		l.cannotTell("%s", err)
	}
	for _, s := range run.Steps {
		l.step(s)
		result.Steps = append(result.Steps, summarise(s))
		if s.Settled != nil {
			result.Kubernetes = s.Settled.State.Version
		}
	}
	l.prove()
	result.Findings, result.Timeline = l.list(), l.timeline()
	result.Errors, result.NotReproduced = report.OrEmpty(l.errors), []string{}
	result.Notes = append(result.Notes, l.notes(result.Steps)...)

	switch {
	case len(run.Steps) == 0 || BrokenStart(run):
		result.Verdict = report.Error
	case len(run.Expect) > 0:
		missing, unexpected := reproduce(run.Expect, result.Findings, run.Strict)
		result.NotReproduced = report.OrEmpty(slices.Concat(missing, unexpected))
		// A finding that is missing may have been lost with the evidence; one too many is real.
		result.Verdict = verdict(unexpected != nil || missing != nil && l.errors == nil, l.errors)
		result.Reproduced = result.Verdict == report.Pass
	default:
		result.Verdict = verdict(l.failing(), l.errors)
	}
	return result
}

func verdict(failed bool, errors []string) report.Verdict {
	switch {
	case failed:
		return report.Fail
	case len(errors) > 0:
		return report.Error
	}
	return report.Pass
}

func (l *ledger) failing() bool {
	return slices.ContainsFunc(l.findings, func(f *report.Finding) bool { return f.Status.Fails(l.run.Strict) })
}

// BrokenStart tells a starting stack that no upgrade can be judged against.
func BrokenStart(run *evidence.Run) bool {
	l := newLedger(run)
	l.step(run.Steps[0])
	return len(l.errors) > 0
}

// Seconds rounds a duration for a report.
func Seconds(d time.Duration) float64 { return math.Round(max(0, d.Seconds())*10) / 10 }

func summarise(s evidence.Step) report.Step {
	out := report.Step{Step: s.Index, Title: s.Title, Seconds: Seconds(s.To.Sub(s.From)), Idle: []string{}, Unavailable: []report.Unavailable{}}
	for _, o := range s.Outages {
		if !o.Missing {
			out.Unavailable = append(out.Unavailable, report.Unavailable{Object: o.Of.String(), Seconds: Seconds(o.Duration)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Workloads)) {
		if workloads := s.Workloads[name]; s.Settled != nil && len(workloads) > 0 && !overlap(workloads, s.Settled.Writers) {
			out.Idle = append(out.Idle, name)
		}
	}
	return out
}

func (l *ledger) notes(steps []report.Step) []string {
	var notes []string
	for _, unseen := range l.run.Unseen {
		notes = append(notes, "could not see "+string(unseen))
	}
	idle := map[string]bool{}
	for i, s := range l.run.Steps {
		if s.Upgrade != nil {
			for _, name := range slices.Sorted(maps.Keys(s.Upgrade.Changed)) {
				if idle[name] = true; s.Upgrade.Changed[name] == 0 && len(s.Upgrade.Changed) > 1 {
					notes = append(notes, fmt.Sprintf("step %d changed nothing in %s", s.Index, name))
				}
			}
		}
		maps.DeleteFunc(idle, func(name string, _ bool) bool { return !slices.Contains(steps[i].Idle, name) })
	}
	if len(idle) > 0 {
		notes = append(notes, "an idle controller hides its faults, and these made no write after their upgrade: "+strings.Join(slices.Sorted(maps.Keys(idle)), ", "))
	}
	for i, m := range l.run.Allow {
		if !l.usedAllowances[i] && m.Line != 0 {
			notes = append(notes, "the allowance at "+m.Where()+" matched nothing")
		}
	}
	return notes
}

func overlap(a, b []evidence.Ref) bool {
	return sets.New(a...).HasAny(b...)
}
