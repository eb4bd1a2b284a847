package health

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// FlapLimit is how often a pod may turn unready in one step and still count as staying Ready.
const FlapLimit = 1

// CountedDisruptions gives those that count against a workload: restarts, and turning unready more than
// FlapLimit times, unless the run itself explains them.
func CountedDisruptions(all []evidence.PodDisruption, run *evidence.Run) (counted []evidence.PodDisruption) {
	flaps := map[string]int{}
	for _, d := range all {
		// A Job retries by design, and answers for itself by completing.
		if d.Pod.Workload.Kind == "Job" || excused(d, run) || runtimeGaveUp.MatchString(string(d.Detail)) {
			continue
		}
		if !d.Restart {
			flaps[d.Pod.UID]++
		}
		if d.Restart || flaps[d.Pod.UID] > FlapLimit && d.Pod.Terminating.IsZero() {
			counted = append(counted, d)
		}
	}
	return counted
}

// runtimeGaveUp matches a start that the container runtime called off on a busy machine. The program never ran.
var runtimeGaveUp = regexp.MustCompile(`\(StartError\).*(unable to freeze|deadline exceeded|context canceled)`)

// excused reports whether something was done to the pod, to its node or to its API server at that time.
func excused(d evidence.PodDisruption, run *evidence.Run) bool {
	return slices.ContainsFunc(run.Operations, func(o evidence.Operation) bool { return byOperation(d, o) }) ||
		slices.ContainsFunc(run.Steps, func(s evidence.Step) bool { return byEviction(d, s) }) ||
		byAPIServerRestart(d, run)
}

func byOperation(d evidence.PodDisruption, o evidence.Operation) bool {
	switch {
	case o.Node != d.Node && !o.ControlPlane:
		return false
	case o.Kind == evidence.NodeRestart:
		return o.Holds(d.At, timing.StatusPrecision, timing.AfterNodeRestart)
	}
	return o.Holds(d.At, timing.StatusPrecision, timing.AfterOperation)
}

func byEviction(d evidence.PodDisruption, step evidence.Step) bool {
	if !step.Holds(d.At, 0, 0) {
		return false
	}
	for _, drain := range step.Drains {
		replacement, withOthers := false, false
		for _, e := range drain.Evictions {
			switch {
			case e.DryRun || !e.Answer.OK() || d.At.Before(e.Answer.At.Add(-timing.StatusPrecision)):
			case e.Pod.UID == d.Pod.UID:
				return true
			case e.Pod.Workload != d.Pod.Workload:
				withOthers = true
			case !d.Created.Before(e.Answer.At.Add(-timing.StatusPrecision)):
				replacement = true
			}
		}
		// The replacement may have started before something that it needs, which the same drain evicted.
		if replacement && withOthers {
			return true
		}
	}
	return false
}

func byAPIServerRestart(d evidence.PodDisruption, run *evidence.Run) bool {
	isAPIServer := d.Pod.Workload.Kind == "Pod" && strings.HasPrefix(d.Pod.Name, "kube-apiserver-")
	if isAPIServer || len(run.Steps) == 0 {
		return false
	}
	return slices.ContainsFunc(run.APIServerStarts, func(start evidence.Window) bool {
		isRestart := start.From.After(run.Steps[0].From)
		return isRestart && start.Holds(d.At, timing.BeforeAPIServerStart, timing.AfterOperation)
	})
}
