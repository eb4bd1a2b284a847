package run

import (
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// reason is why an ill workload may never get well.
type reason int

const (
	// noReason is waited for until the timeout, however long that is.
	noReason reason = iota
	// standing holds for as long as it is seen: a denial, a missing Secret.
	standing
	// recurring holds through spells of health: restarts, flapping.
	recurring
	// final needs no patience: a failed Job.
	final
)

// stalls tells the workloads that are stuck from those that are slow, so that a run need not sit out its timeout.
// A workload is stuck when it has had a reason to be ill for all of patience, and nothing has made progress meanwhile.
type stalls struct {
	patience time.Duration
	now      time.Time
	// progressed is when any workload last got further than before. It may be what a stalled one waits for.
	progressed time.Time
	of         map[evidence.Ref]*stall
}

type stall struct {
	reason   reason
	since    time.Time
	progress int
}

func newStalls(patience time.Duration) stalls {
	return stalls{patience: patience, of: map[evidence.Ref]*stall{}}
}

func (s *stalls) update(now time.Time, ailments []check.Ailment, why func(check.Ailment) reason) {
	s.now = now
	ill := map[evidence.Ref]bool{}
	for _, a := range ailments {
		ill[a.Of] = true
		if s.of[a.Of] == nil {
			s.of[a.Of] = &stall{progress: a.Progress}
		}
		st, reason := s.of[a.Of], why(a)
		// An APIService or a gate is as stuck as what is behind it.
		if i := slices.IndexFunc(a.Backends, s.explained); i >= 0 {
			*st = *s.of[a.Backends[i]]
			continue
		}
		if st.reason == noReason {
			st.since = now
		}
		if a.Progress > st.progress {
			st.progress, s.progressed = a.Progress, now
		}
		st.reason = reason
	}
	for ref, st := range s.of {
		if !ill[ref] && st.reason != recurring {
			s.progressed = now
			delete(s.of, ref)
		}
	}
}

func (s *stalls) explained(ref evidence.Ref) bool {
	return s.of[ref] != nil && s.of[ref].reason != noReason
}

func (s *stalls) stuck(ref evidence.Ref) bool {
	return s.explained(ref) && (s.of[ref].reason == final || min(s.now.Sub(s.of[ref].since), s.now.Sub(s.progressed)) >= s.patience)
}
