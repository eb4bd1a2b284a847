package settle

import (
	"fmt"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Goal is what to wait for, besides health.
type Goal struct {
	// Only limits the objects whose health matters. Nil means all.
	Only func(health.UnhealthyObject) bool
	// Quiet is how long health must last, with no client doing anything new.
	Quiet time.Duration
	// Leases waits for new pods to take over the leases of old ones.
	Leases bool
}

// Lease is a leader lease whose holder is gone.
type Lease struct {
	evidence.Ref
	// Subject is the account of the pod that last renewed it.
	Subject  string
	Renewed  time.Time
	Duration time.Duration
}

// Outcome is how a wait stands.
type Outcome int

// The outcomes.
const (
	Waiting Outcome = iota
	// Settled means that everything is healthy and quiet.
	Settled
	// Stuck means that it is quiet, and what is unhealthy will stay so.
	Stuck
)

// Decision is the answer to one sample.
type Decision struct {
	Outcome Outcome
	// Pending is what the wait is for.
	Pending string
	// Inconclusive is true if no finding would explain a wait that ends here. The run then cannot pass.
	Inconclusive bool
}

// Wait is one wait of a step.
type Wait struct {
	tracker *Tracker
	goal    Goal
	// calm is when health began to last.
	calm        time.Time
	disruptions int
}

// Wait begins a wait.
func (t *Tracker) Wait(goal Goal, start time.Time) *Wait {
	return &Wait{tracker: t, goal: goal, calm: start}
}

// Next takes a sample.
func (w *Wait) Next(s Sample) Decision {
	var moving []health.UnhealthyObject
	outcome := Settled
	for _, u := range w.tracker.Update(s) {
		switch {
		case w.goal.Only != nil && !w.goal.Only(u):
		case w.tracker.Stuck(u.Of):
			outcome = Stuck
		default:
			moving = append(moving, u)
		}
	}
	if w.disturbed(s, moving) {
		w.calm = s.At
	}
	w.disruptions = len(s.Disruptions)
	if len(moving) > 0 {
		// A restart is a finding in any other step.
		looping := w.tracker.startingStack && moving[0].Cause == finding.Restarted
		return Decision{Pending: "waiting for " + health.Describe(moving), Inconclusive: looping}
	}
	if pending := w.unsettled(s); pending != "" {
		return Decision{Pending: pending, Inconclusive: true}
	}
	return Decision{Outcome: outcome}
}

// disturbed leaves out the workloads with an obstacle, which are findings however long the quiet.
func (w *Wait) disturbed(s Sample, moving []health.UnhealthyObject) bool {
	for _, d := range s.Disruptions[min(w.disruptions, len(s.Disruptions)):] {
		if d.At.After(w.calm) && !w.tracker.hasObstacle(d.Pod.Workload) {
			return true
		}
	}
	return w.tracker.progressed.After(w.calm) ||
		slices.ContainsFunc(moving, func(u health.UnhealthyObject) bool { return !w.tracker.hasObstacle(u.Of) })
}

func (w *Wait) unsettled(s Sample) string {
	for _, lease := range s.Leases {
		if w.goal.Leases && mayBeTaken(lease, s) {
			return "waiting for a new pod to take " + lease.String()
		}
	}
	quiet := w.goal.Quiet
	switch {
	case quiet == 0:
		return ""
	case s.At.Sub(clientsBack(s.Silences)) < quiet:
		return "waiting for clients to come back after the API server's silence"
	case s.At.Sub(s.LastNew) < quiet && s.LastNew.After(w.calm):
		return fmt.Sprintf("waiting for %s of quiet after %s", quiet, s.Newest)
	case s.At.Sub(w.calm) < quiet:
		return fmt.Sprintf("waiting for %s of health", quiet)
	}
	return ""
}

// mayBeTaken reports whether a pod of the same account may yet take a lease. Until one does,
// the controllers behind it have made none of their calls.
func mayBeTaken(lease Lease, s Sample) bool {
	hasCandidate, since := false, lease.Renewed
	for _, pod := range s.Pods {
		if rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount) != lease.Subject {
			continue
		}
		hasCandidate = hasCandidate || pod.Live()
		if s.FirstCalls[pod.UID].After(since) {
			since = s.FirstCalls[pod.UID]
		}
	}
	// A candidate waits a whole duration from when it first looks, which is at its start. After that
	// and some retries, the new version evidently does not want this lease.
	return hasCandidate && s.At.Sub(since) < lease.Duration*3/2+timing.LeaseRetries
}

// clientsBack is when all clients will have tried again. One backs off for about as long as it has been failing.
func clientsBack(silences []evidence.Window) (at time.Time) {
	for _, silence := range silences {
		back := silence.To.Add(min(silence.Length(), timing.LongestBackoff))
		if back.After(at) {
			at = back
		}
	}
	return at
}
