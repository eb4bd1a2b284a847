package check

import (
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// Judge gives a run's findings and verdict.
func Judge(run *evidence.Run) result.Scenario {
	l := newLedger(run)
	judged := result.Scenario{
		Name: run.Scenario, File: run.File, Rerun: string(run.Rerun), Strict: run.Strict, Images: images(run),
		Steps: []result.Step{}, NotReproduced: []string{},
	}
	for _, err := range run.Errors {
		l.cannotTell("%s", err)
	}
	for _, s := range run.Steps {
		l.judgeStep(s)
		step := summarise(run, s)
		step.Changes = l.changes(s)
		judged.Steps = append(judged.Steps, step)
		if s.Index == 0 {
			judged.Started = s.From.UTC().Truncate(time.Second)
		}
		if s.Settled != nil {
			judged.Kubernetes = s.Settled.State.Version
		}
	}
	l.prove()
	l.addNotes()
	l.tellOfFitting(&judged)
	l.tellOfPulls()
	judged.Checked = l.checked()
	judged.Findings, judged.Timeline = l.list(), l.timeline()
	judged.Errors, judged.Notes = result.OrEmpty(l.errors), result.OrEmpty(l.notes)

	switch {
	case len(run.Steps) == 0 || BrokenStart(run):
		judged.Verdict = finding.Error
	case len(run.Expect) > 0:
		missing, unexpected := reproduce(run.Expect, judged.Findings, run.Strict)
		judged.NotReproduced = result.OrEmpty(slices.Concat(missing, unexpected))
		// A finding that is missing may have been lost with the evidence; one too many is real.
		judged.Verdict = verdict(unexpected != nil || missing != nil && l.errors == nil, l.errors)
		judged.Reproduced = judged.Verdict == finding.Pass
	default:
		judged.Verdict = verdict(l.anyFails(), l.errors)
	}
	return judged
}

func verdict(failed bool, errors []string) finding.Verdict {
	switch {
	case failed:
		return finding.Fail
	case len(errors) > 0:
		return finding.Error
	}
	return finding.Pass
}

// BrokenStart reports whether the starting stack is one that no upgrade can be judged against.
func BrokenStart(run *evidence.Run) bool {
	l := newLedger(run)
	l.judgeStep(run.Steps[0])
	return l.isBaseline(0) && len(l.errors) > 0
}

// Seconds rounds a duration for a report.
func Seconds(d time.Duration) float64 { return math.Round(max(0, d.Seconds())*10) / 10 }

func images(run *evidence.Run) map[string]string {
	all := map[string]string{}
	for _, o := range run.Observations() {
		for _, pod := range o.State.Pods {
			maps.Copy(all, pod.Digests)
		}
	}
	maps.Copy(all, run.Images)
	return all
}

func summarise(run *evidence.Run, s evidence.Step) result.Step {
	out := result.Step{
		Step: s.Index, Title: s.Title, Seconds: Seconds(s.Length()),
		Idle: []string{}, Unavailable: []result.Unavailable{},
	}
	for _, o := range outagesOf(run, s) {
		if !o.Missing {
			out.Unavailable = append(out.Unavailable, result.Unavailable{Object: o.Of.String(), Seconds: Seconds(o.Duration)})
		}
	}
	out.Unavailable = append(out.Unavailable, requestOutages(run, s)...)
	for _, name := range slices.Sorted(maps.Keys(s.Workloads)) {
		workloads := sets.New(s.Workloads[name]...)
		if s.Settled != nil && len(workloads) > 0 && !workloads.HasAny(s.Settled.Writers...) {
			out.Idle = append(out.Idle, name)
		}
	}
	return out
}

func (l *ledger) addNotes() {
	for _, unseen := range l.run.Unseen {
		l.note("could not see %s", unseen)
	}
	for i, allowance := range l.run.Allow {
		if !l.usedAllowances[i] && allowance.Line != 0 {
			l.note("the allowance at %s matched nothing", allowance.Where())
		}
	}
}
