package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// infraFaultOf gives the first thing that befell a step through no doing of its own:
// the fault that ended it, or an API server that went away.
func infraFaultOf(run *evidence.Run, step evidence.Step) *evidence.InfraFault {
	first := step.InfraFault
	// These may restart an API server on purpose.
	if run.External || step.Action == evidence.KubernetesUpgrade || step.Action == evidence.Command {
		return first
	}
	consider := func(since time.Time, what string) {
		if first == nil || since.Before(first.Since) {
			first = &evidence.InfraFault{Since: since, What: evidence.UnscrubbedText(what)}
		}
	}
	for _, silence := range run.Silences {
		overlaps := step.Holds(silence.From, 0, 0) || silence.Holds(step.From, 0, 0)
		if overlaps && silence.Length() >= timing.LongSilence {
			consider(silence.From, fmt.Sprintf("the API server did not answer for %s", silence.Length().Round(time.Second)))
		}
	}
	for _, start := range run.APIServerStarts {
		if step.Holds(start.From, 0, 0) {
			consider(start.From.Add(-timing.LongSilence), "an API server restarted")
		}
	}
	return first
}

// InfrastructureFault reports whether the machine alone kept a run from a verdict: the engine, a node, a download,
// a pull or the audit log. That is never so if it has a failing finding, or if its own stack or steps are at fault.
func InfrastructureFault(run *evidence.Run) bool {
	result := Judge(run)
	fails := func(f finding.Finding) bool { return isFailing(&f) }
	if result.Verdict != finding.Error || slices.ContainsFunc(result.Findings, fails) {
		return false
	}
	for _, o := range run.Observations() {
		if len(o.Gaps) > 0 || slices.ContainsFunc(o.State.Pods, health.LacksImage) {
			return true
		}
	}
	for _, step := range run.Steps {
		if infraFaultOf(run, step) != nil || starvationIn(step) != "" ||
			step.Index > 0 && longestPull(run, step).length >= timing.NoticeablePull {
			return true
		}
		if step.Failure == nil {
			continue
		}
		if _, pulling := pullAtTimeout(step.Failure); pulling || overloaded(step.Failure) {
			return true
		}
	}
	return slices.ContainsFunc(result.NotStarted, lackedImage) || len(run.Errors) > 0 || len(run.Pulls.Undelivered) > 0
}
