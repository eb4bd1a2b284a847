package settle

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// obstacle is why an unhealthy workload may never get well.
type obstacle struct {
	kind obstacleKind
	// revision is the workload's, for an obstacle that is remembered. A new revision gets a new chance.
	revision string
}

type obstacleKind int

const (
	// none is waited for until the timeout: a pod that is pulling, starting, or backing off after a crash.
	none obstacleKind = iota
	// standing holds for as long as it is seen: a denial, a missing Secret.
	standing
	// final needs no patience: a failed Job.
	final
)

func (t *Tracker) obstacleOf(u health.UnhealthyObject, s Sample, index *health.Index) obstacle {
	known, remembered := t.known[u.Of]
	isRefused := func(pod *evidence.Pod) bool { return s.Refused[pod.UID] }
	switch {
	case remembered && known.revision == index.Workloads[u.Of].Revision:
		return known
	case u.Cause == finding.Failed && u.Of.Kind != "Deployment":
		return obstacle{kind: final}
	case u.Cause == finding.Pulling:
		return obstacle{}
	// The starting stack has no baseline to tell a harmless denial by, so a pod that has one may only be slow.
	case !t.startingStack && slices.ContainsFunc(index.Pods[u.Of], isRefused), waitingCannotHelp(u, s, index):
		return obstacle{kind: standing}
	}
	return obstacle{}
}

func waitingCannotHelp(u health.UnhealthyObject, s Sample, index *health.Index) bool {
	switch u.Cause {
	case finding.CannotCreate, finding.CannotStart, finding.Failed, finding.Flapping:
		return true
	case finding.CannotPull:
		// Any other pull is tried again, and a registry that refused one may serve the next.
		return slices.ContainsFunc(u.Unready, func(p evidence.Pod) bool { return p.Reason == "ErrImageNeverPull" })
	case finding.Unschedulable:
		nodeIsOut := slices.ContainsFunc(s.Nodes, func(n evidence.Node) bool { return !n.Ready || n.Cordoned })
		// Once that pod is Ready, the rollout removes an old one, which frees its place.
		anotherIsStarting := slices.ContainsFunc(u.Unready, func(p evidence.Pod) bool { return p.Node != "" })
		return !nodeIsOut && !index.AnyTerminating && !anotherIsStarting
	}
	return false
}

// unproven gives the workloads that are healthy in this sample, and are likely not to stay so.
// Without it a crash loop that is Ready between its crashes would pass its step, and fail a later one.
func unproven(s Sample, index *health.Index, unhealthy []health.UnhealthyObject) (found []health.UnhealthyObject) {
	listed, restarted := map[evidence.Ref]bool{}, map[string]bool{}
	for _, u := range unhealthy {
		listed[u.Of] = true
	}
	for _, d := range s.Disruptions {
		restarted[d.Pod.UID] = restarted[d.Pod.UID] || d.Restart
	}
	for _, d := range s.Disruptions {
		if listed[d.Pod.Workload] || !index.IsLive(d.Pod.UID) {
			continue
		}
		u := health.UnhealthyObject{Of: d.Pod.Workload}
		switch {
		case !restarted[d.Pod.UID]:
			u.Cause, u.Summary = finding.Flapping, "it does not stay Ready"
		case d.Restart && mayCrashAgain(d, *index.ByUID[d.Pod.UID], s):
			u.Cause, u.Summary = finding.Restarted, "it has not yet run for longer than before its restart"
		default:
			continue
		}
		listed[u.Of] = true
		found = append(found, u)
	}
	return found
}

func mayCrashAgain(restart evidence.PodDisruption, pod evidence.Pod, s Sample) bool {
	lastRun := restart.At.Sub(restart.Started)
	return lastRun <= timing.LongestCrashLoop && s.At.Sub(pod.Started) <= lastRun+timing.CrashReport
}
