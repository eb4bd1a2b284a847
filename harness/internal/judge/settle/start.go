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

// Hopeless takes a sample.
func (w *Start) Hopeless(s Sample) (hopeless []health.UnhealthyObject) {
	if w.tracker.progressed.IsZero() {
		w.tracker.progressed = s.At
	}
	unhealthy := w.tracker.Update(s)
	// A pod may crash only until another is up, so only a run that began after the last progress counts.
	crashed := map[evidence.Ref]bool{}
	for _, d := range s.Disruptions {
		crashed[d.Pod.Workload] = crashed[d.Pod.Workload] || d.Restart && d.Started.After(w.tracker.progressed)
	}
	isStill := s.At.Sub(w.tracker.progressed) >= w.tracker.patience
	anotherIsStarting := slices.ContainsFunc(unhealthy, func(u health.UnhealthyObject) bool {
		return !crashed[u.Of] && !w.tracker.hasObstacle(u.Of) && len(u.Unready) > 0
	})
	for _, u := range unhealthy {
		if u.Cause == finding.CannotPull && w.refused[u.Of].IsZero() {
			w.refused[u.Of] = s.At
		}
		switch {
		case IsPassingPullFault(u):
			delete(w.refused, u.Of)
		case u.Cause == finding.CannotPull && s.At.Sub(w.refused[u.Of]) >= timing.RefusedPull,
			u.Cause == finding.Crashing && crashed[u.Of] && isStill && !anotherIsStarting,
			u.Cause != finding.Failed && w.tracker.Stuck(u.Of):
			hopeless = append(hopeless, u)
		}
	}
	return hopeless
}

// A 502 is not among these: the image cache gives it for a registry that cannot be reached, such as a private one.
var busyRegistry = regexp.MustCompile(`(?i)too ?many ?requests|rate limit|\b50[034] [a-z]+ [a-z]+|connection reset`)

// IsPassingPullFault reports whether a registry refused an image only for now.
func IsPassingPullFault(u health.UnhealthyObject) bool {
	return u.Cause == finding.CannotPull && busyRegistry.MatchString(u.Quote)
}
