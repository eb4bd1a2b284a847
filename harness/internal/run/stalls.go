package run

import (
	"context"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

const (
	// A workload with a known reason to be ill is given three times settle, and at least this, to make progress.
	leastPatience = 20 * time.Second
	// reviewEvery paces the question whether a denial still stands.
	reviewEvery = 2 * time.Second
)

// stalls tells the workloads that are stuck from those that are slow, so that a run need not sit out its timeout.
// Without a known reason nothing is stuck, however long it takes.
type stalls struct {
	of           map[evidence.Ref]*stall
	standing     map[rbac.Call]review
	judged       map[evidence.Ref]bool
	now          time.Time
	patience     time.Duration
	nodesChecked time.Time
}

type stall struct {
	since    time.Time
	progress int
	// explainedAt and healedAt are the last samples that gave a reason for it, and that first showed it well again.
	explainedAt, healedAt time.Time
	ill                   bool
}

type review struct {
	at     time.Time
	denied bool
}

func (s *stalls) explained(ref evidence.Ref) bool {
	return s.of[ref] != nil && s.of[ref].explainedAt.Equal(s.now)
}

func (s *stalls) stuck(ref evidence.Ref) bool {
	return s.explained(ref) && s.now.Sub(s.of[ref].since) >= s.patience
}

func (s *stalls) justHealed(at time.Time) bool {
	for _, st := range s.of {
		if st.healedAt.Equal(at) && !s.outOfPatience(st) {
			return true
		}
	}
	return false
}

func (s *stalls) outOfPatience(st *stall) bool {
	return !st.since.IsZero() && s.now.Sub(st.since) >= s.patience
}

// liveLapses counts the lapses of workloads that have not been given up on. Each new one restarts the quiet.
func (s *stalls) liveLapses(glance observe.Glance) int {
	return len(slices.DeleteFunc(slices.Clone(glance.Lapses), func(l evidence.Lapse) bool {
		return s.of[l.Pod.Workload] != nil && !s.of[l.Pod.Workload].since.IsZero()
	}))
}

func (r *runner) trackStalls(ctx context.Context, state evidence.State, ailments []check.Ailment, glance observe.Glance) {
	s, step := &r.stalls, r.current()
	if s.of == nil {
		s.of, s.standing = map[evidence.Ref]*stall{}, map[rbac.Call]review{}
	}
	s.now, s.patience = state.At, max(leastPatience, 3*r.plan.Stages[step.Index].Settle)
	if step.Index == 0 {
		s.patience *= 2 // a new stack has more to wait for, and no baseline to tell harmless denials by
	}
	r.evidence.APIServerStarts = glance.APIServerStarts
	ill := map[evidence.Ref]bool{}
	for _, a := range ailments {
		ill[a.Of] = true
		st := s.of[a.Of]
		if st == nil {
			st = &stall{}
			s.of[a.Of] = st
		}
		if st.ill = true; a.Progress > st.progress {
			st.progress, st.since = a.Progress, time.Time{}
		}
		if r.hasReason(ctx, a, state, glance) {
			if st.explainedAt = state.At; st.since.IsZero() {
				st.since = state.At
			}
			if final := a.Cause == check.Failed && a.Of.Kind != "Deployment"; final || r.judgedIll(a.Of) {
				st.since = state.At.Add(-s.patience)
			}
		}
		// An APIService is as stuck as what is behind it.
		if i := slices.IndexFunc(a.Backends, s.explained); i >= 0 {
			st.since, st.explainedAt = s.of[a.Backends[i]].since, state.At
		}
	}
	for ref, st := range s.of {
		if st.ill && !ill[ref] {
			st.ill, st.healedAt = false, state.At
		}
	}
}

// judgedIll holds for what was unhealthy at this step's end, which a drain need not wait for again.
func (r *runner) judgedIll(ref evidence.Ref) bool { return r.stalls.judged[ref] }

func (r *runner) hasReason(ctx context.Context, a check.Ailment, state evidence.State, glance observe.Glance) bool {
	lapses := slices.DeleteFunc(slices.Clone(glance.Lapses), func(l evidence.Lapse) bool { return l.Pod.Workload != a.Of || check.Excused(l, r.evidence) })
	restarted := slices.ContainsFunc(lapses, func(l evidence.Lapse) bool { return l.Restart })
	switch {
	case r.judgedIll(a.Of), a.Of.Kind != "Job" && (restarted || len(lapses) > check.FlapLimit+len(a.Unready)):
		return true
	case a.Cause == check.Crashing:
		// Its back-off may only be the aftermath of our own disruption.
	case a.Cause == check.Unschedulable:
		return !slices.ContainsFunc(state.Nodes, func(n evidence.Node) bool { return !n.Ready }) &&
			!slices.ContainsFunc(state.Pods, func(p evidence.Pod) bool { return !p.Terminating.IsZero() })
	case a.Explained():
		return true
	}
	return slices.ContainsFunc(a.Unready, func(pod evidence.Pod) bool {
		return glance.OnRemovedAPIs[pod.UID] >= check.Repeated || r.keepsBeingDenied(ctx, pod, glance)
	})
}

func (r *runner) keepsBeingDenied(ctx context.Context, pod evidence.Pod, glance observe.Glance) bool {
	for _, d := range glance.Denials {
		if d.Caller.UID != pod.UID || d.Count < check.Repeated || d.AllowedLater || check.Tolerated(d.Denial, r.evidence) {
			continue
		}
		if d.Class != rbac.Authorizer {
			return true
		}
		if last := r.stalls.standing[d.Call]; time.Since(last.at) > reviewEvery {
			allowed, err := r.observer.Allowed(ctx, d.Call, d.User)
			r.stalls.standing[d.Call] = review{time.Now(), err == nil && !allowed}
		}
		if r.stalls.standing[d.Call].denied {
			return true
		}
	}
	return false
}
