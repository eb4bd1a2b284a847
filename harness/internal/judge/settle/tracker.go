// Package settle decides when a wait is over. Samples go in; waiting, settled or stuck comes out.
// It reads no clock and no cluster: the time is the sample's.
package settle

import (
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Sample is the cluster at one moment, and what has happened since the last observation.
type Sample struct {
	evidence.State
	// Disruptions are those that count against their workloads.
	Disruptions []evidence.PodDisruption
	// Refused holds the UIDs of the pods that keep making a call that will not succeed.
	Refused map[string]bool
	// LastNew is when a client last did something for the first time, and Newest is what.
	LastNew time.Time
	Newest  string
	// Leases are those whose holder is gone.
	Leases []Lease
	// FirstCalls holds, by pod UID, when each pod made its first call.
	FirstCalls map[string]time.Time
	// Silences are the times when no API server answered.
	Silences []evidence.Window
}

// Tracker tells the workloads that are stuck from those that are slow, so that a step need not sit out its timeout.
// A workload is stuck when it has had an obstacle for all of patience, and nothing has made progress meanwhile.
type Tracker struct {
	startingStack bool
	patience      time.Duration
	now           time.Time
	// progressed is when any workload last got further than before. It may be what a stalled one waits for.
	progressed time.Time
	stalls     map[evidence.Ref]*stall
	// known holds the obstacles that no sample shows.
	known map[evidence.Ref]obstacle
}

type stall struct {
	obstacle obstacle
	since    time.Time
	progress int
}

// NewTracker serves one step.
func NewTracker(settle time.Duration, startingStack bool) *Tracker {
	return &Tracker{
		startingStack: startingStack,
		patience:      timing.Patience(settle, startingStack),
		stalls:        map[evidence.Ref]*stall{},
		known:         map[evidence.Ref]obstacle{},
	}
}

// Inherit notes what was unhealthy before the step. It has had a whole timeout, so it gets only patience,
// unless the step changes it.
func (t *Tracker) Inherit(before evidence.State) {
	index := health.NewIndex(before)
	for _, u := range health.Assess(before) {
		t.known[u.Of] = obstacle{kind: standing, revision: index.Workloads[u.Of].Revision}
	}
}

// GiveUp spares later waits of the step from waiting again for what is unhealthy after a whole wait.
func (t *Tracker) GiveUp(state evidence.State) {
	index := health.NewIndex(state)
	for _, u := range health.Assess(state) {
		t.known[u.Of] = obstacle{kind: final, revision: index.Workloads[u.Of].Revision}
	}
	for ref := range t.stalls { // a crash loop may be Ready in this sample
		t.known[ref] = obstacle{kind: final, revision: index.Workloads[ref].Revision}
	}
}

// Update takes a sample, and gives what is unhealthy in it, or not yet shown to stay healthy.
func (t *Tracker) Update(s Sample) []health.UnhealthyObject {
	t.now = s.At
	index := health.NewIndex(s.State)
	unhealthy := health.Assess(s.State)
	unhealthy = append(unhealthy, unproven(s, index, unhealthy)...)
	current := map[evidence.Ref]bool{}
	for _, u := range unhealthy {
		current[u.Of] = true
		t.track(u, t.obstacleOf(u, s, index))
	}
	for ref := range t.stalls {
		if !current[ref] {
			t.progressed = s.At
			delete(t.stalls, ref)
		}
	}
	return unhealthy
}

func (t *Tracker) track(u health.UnhealthyObject, found obstacle) {
	if t.stalls[u.Of] == nil {
		t.stalls[u.Of] = &stall{progress: u.Progress}
	}
	own := t.stalls[u.Of]
	// An APIService or a gate is as stuck as what is behind it.
	if i := slices.IndexFunc(u.Backends, t.hasObstacle); i >= 0 && found.kind != final {
		*own = *t.stalls[u.Backends[i]]
		return
	}
	if own.obstacle.kind == none {
		own.since = t.now
	}
	if u.Progress > own.progress || u.Cause == finding.Pulling && found.kind != final {
		own.progress, t.progressed = max(own.progress, u.Progress), t.now
	}
	own.obstacle = found
}

func (t *Tracker) hasObstacle(ref evidence.Ref) bool {
	return t.stalls[ref] != nil && t.stalls[ref].obstacle.kind != none
}

// Stuck reports whether waiting for an object is of no more use.
func (t *Tracker) Stuck(ref evidence.Ref) bool {
	if !t.hasObstacle(ref) {
		return false
	}
	own := t.stalls[ref]
	return own.obstacle.kind == final || min(t.now.Sub(own.since), t.now.Sub(t.progressed)) >= t.patience
}
