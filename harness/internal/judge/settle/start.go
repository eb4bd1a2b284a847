package settle

import (
	"regexp"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Start tells which workloads of a starting stack will never start, long before the step's timeout.
type Start struct {
	tracker *Tracker
	// refused holds when each workload's image was first refused.
	refused map[evidence.Ref]time.Time
}

// NewStart is twice as patient as the step's own waits. When those give up on a release they install the next one,
// which may be what the first lacks.
func NewStart(settle time.Duration) *Start {
	tracker := NewTracker(settle, true)
	tracker.patience *= 2
	return &Start{tracker: tracker, refused: map[evidence.Ref]time.Time{}}
}

// crashesToGiveUp take the kubelet over a minute, with its back-off.
const crashesToGiveUp = 4

// Hopeless takes a sample.
func (w *Start) Hopeless(s Sample) (hopeless []health.UnhealthyObject) {
	unhealthy := w.tracker.Update(s)
	crashes := map[evidence.Ref]int{}
	for _, d := range s.Disruptions {
		if d.Restart && d.At.After(w.tracker.progressed) {
			crashes[d.Pod.Workload]++
		}
	}
	// A pod may crash only until another has started.
	anotherIsStarting := slices.ContainsFunc(unhealthy, func(u health.UnhealthyObject) bool {
		return crashes[u.Of] == 0 && !w.tracker.hasObstacle(u.Of) && len(u.Unready) > 0
	})
	for _, u := range unhealthy {
		if u.Cause == finding.CannotPull && w.refused[u.Of].IsZero() {
			w.refused[u.Of] = s.At
		}
		switch {
		case IsPassingPullFault(u):
			delete(w.refused, u.Of)
		case u.Cause == finding.CannotPull && s.At.Sub(w.refused[u.Of]) >= timing.RefusedPull,
			u.Cause == finding.Crashing && crashes[u.Of] >= crashesToGiveUp*len(u.Unready) && !anotherIsStarting,
			u.Cause != finding.Failed && w.tracker.Stuck(u.Of):
			hopeless = append(hopeless, u)
		}
	}
	return hopeless
}

var busyRegistry = regexp.MustCompile(`(?i)too ?many ?requests|rate limit|\b50[0234] [a-z]+ [a-z]+|connection reset|unexpected EOF`)

// IsPassingPullFault reports whether a registry refused an image only for now.
func IsPassingPullFault(u health.UnhealthyObject) bool {
	return u.Cause == finding.CannotPull && busyRegistry.MatchString(u.Quote)
}
