package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

const (
	// A leader exits when it has failed to renew its lease for a while, which can be after the outage.
	aftermath = 15 * time.Second
	// The audit log shows only the end of an API server's outage.
	outageBeforeStart = 45 * time.Second
	// FlapLimit is how often a pod may turn unready in one step and still count as staying Ready.
	FlapLimit = 1
)

// excused tells a lapse that the harness's own evictions, or a restart of an API server, can have caused.
func excused(lapse evidence.Lapse, run *evidence.Run) bool {
	// A container's end is recorded to the second.
	if slices.ContainsFunc(run.Disruptions, func(w evidence.Window) bool { return w.Holds(lapse.At, time.Second, 0) }) {
		return true
	}
	if lapse.Pod.Workload.Kind == "Pod" && strings.HasPrefix(lapse.Pod.Name, "kube-apiserver-") || len(run.Steps) == 0 {
		return false
	}
	return slices.ContainsFunc(run.APIServerStarts, func(w evidence.Window) bool {
		isRestart := w.From.After(run.Steps[0].From)
		return isRestart && w.Holds(lapse.At, outageBeforeStart, aftermath)
	})
}

// illness is what a step has found ill so far. A nil finding marks one that cannot be judged, for want of an image.
type illness map[evidence.Ref]*report.Finding

// unhealthy turns what was still ill at an observation into findings. What was ill before the trial drain is not
// judged again: nothing waited for its evicted pods, so their state is a matter of chance.
func (l *ledger) unhealthy(step int, o *evidence.Observation, suspects lineup, ill illness) (findings []*report.Finding) {
	for _, a := range Health(o.State) {
		if _, judged := ill[a.Of]; judged {
			continue
		}
		if a.Cause == CannotPull || ill.unpulled(a.Backends) {
			if ill[a.Of] = nil; a.Cause == CannotPull {
				l.cannotTell("step %d: %s cannot pull an image: %s", step, a.Of, a.Quote)
			}
			continue
		}
		object := a.Of
		if a.Parent.Name != "" {
			object = a.Parent
		}
		f := l.about(report.Unhealthy, step, object)
		f.Cause, f.Message, f.Quote = a.Cause, a.Of.String()+": "+a.Summary, a.Quote
		for _, pod := range a.Unready {
			f.Pods = append(f.Pods, pod.Name)
		}
		l.gradeHealth(f)
		suspects.blameCalls([]evidence.Ref{a.Of}, f, func(c evidence.Caller) bool {
			return slices.Contains(f.Pods, c.Name) || a.Cause == Failed || a.Of.Kind == "Job"
		}, a.Cause == Crashing || a.Cause == Failed)
		if ill.blame(a.Backends, f); a.Gate != "" && f.CausedBy == nil {
			// An operator that is denied stays Ready, and only its status shows it.
			suspects.blameCalls(a.Backends, f, anyPod, false)
		}
		ill[a.Of], findings = f, append(findings, f)
	}
	return append(findings, l.lapses(step, o, suspects, ill)...)
}

// gradeHealth grades a fault that a starting stack may not have, unless it is allowed.
func (l *ledger) gradeHealth(f *report.Finding) {
	if l.grade(f); l.isBaseline(f.Step) && f.Status != report.Allowed {
		l.cannotTell("the starting stack is unhealthy: %s", f.Message)
	}
}

func (ill illness) unpulled(workloads []evidence.Ref) bool {
	return slices.ContainsFunc(workloads, func(w evidence.Ref) bool {
		finding, judged := ill[w]
		return judged && finding == nil
	})
}

func (ill illness) blame(workloads []evidence.Ref, effect *report.Finding) {
	for _, w := range workloads {
		if cause := ill[w]; cause != nil {
			blame(cause, effect)
		}
	}
}

// Relapses gives the lapses that count against a workload: restarts, and turning unready more than FlapLimit times.
func Relapses(lapses []evidence.Lapse, run *evidence.Run) []evidence.Lapse {
	flaps := map[string]int{}
	return slices.DeleteFunc(slices.Clone(lapses), func(lapse evidence.Lapse) bool {
		// A Job retries by design, and answers for itself by completing.
		if lapse.Pod.Workload.Kind == "Job" || excused(lapse, run) {
			return true
		} else if lapse.Restart {
			return false
		}
		flaps[lapse.Pod.UID]++
		return flaps[lapse.Pod.UID] <= FlapLimit || !lapse.Pod.Terminating.IsZero()
	})
}

// lapses finds the workloads that are well now, and did not stay so.
func (l *ledger) lapses(step int, o *evidence.Observation, suspects lineup, ill illness) []*report.Finding {
	var workloads []evidence.Ref
	counted := map[evidence.Ref][]evidence.Lapse{}
	for _, lapse := range Relapses(o.Lapses, l.run) {
		workload := lapse.Pod.Workload
		if _, judged := ill[workload]; judged {
			continue
		}
		if counted[workload] == nil {
			workloads = append(workloads, workload)
		}
		counted[workload] = append(counted[workload], lapse)
	}
	var findings []*report.Finding
	for _, workload := range workloads {
		lapses, cause := counted[workload], Flapping
		if restarts := slices.DeleteFunc(slices.Clone(lapses), func(l evidence.Lapse) bool { return !l.Restart }); len(restarts) > 0 {
			lapses, cause = restarts, Restarted
		}
		f := l.about(report.Unhealthy, step, workload, cause)
		f.Cause, f.Count, f.Quote = cause, len(lapses), string(lapses[0].Detail)
		f.Message = fmt.Sprintf("%s: restarted %s", workload, times(f.Count))
		if cause == Flapping {
			f.Count += FlapLimit
			f.Message = fmt.Sprintf("%s: does not stay Ready; it turned unready %s", workload, times(f.Count))
		}
		for _, lapse := range lapses {
			f.Pods = union(f.Pods, []string{lapse.Pod.Name})
		}
		l.grade(f)
		suspects.blameCalls([]evidence.Ref{workload}, f, func(c evidence.Caller) bool { return slices.Contains(f.Pods, c.Name) }, cause == Restarted)
		findings = append(findings, f)
	}
	return findings
}
