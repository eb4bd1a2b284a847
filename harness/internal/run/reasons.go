package run

import (
	"context"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

const (
	leastPatience = 20 * time.Second
	// reviewEvery paces the question whether a denial still stands.
	reviewEvery = 2 * time.Second
)

// patience is how long a workload with a known reason to be ill may go without progress.
func patience(step int, settle time.Duration) time.Duration {
	usual := max(leastPatience, 3*settle)
	if step == 0 {
		return 2 * usual // a new stack has more to wait for, and no baseline to tell harmless denials by
	}
	return usual
}

type review struct {
	at     time.Time
	denied bool
}

// track updates the stalls with a new state, and gives what is ill in it.
func (r *runner) track(ctx context.Context, state evidence.State, glance observe.Glance) []check.Ailment {
	r.evidence.APIServerStarts = glance.APIServerStarts
	ailments := check.Health(state)
	r.stalls.update(state.At, ailments, func(a check.Ailment) reason { return r.reasonFor(ctx, a, state, glance) })
	return ailments
}

func (r *runner) reasonFor(ctx context.Context, a check.Ailment, state evidence.State, glance observe.Glance) reason {
	if r.judgedIll[a.Of] || a.Cause == check.Failed && a.Of.Kind != "Deployment" {
		return final
	}
	if slices.ContainsFunc(check.Relapses(glance.Lapses, r.evidence), func(l evidence.Lapse) bool { return l.Pod.Workload == a.Of }) {
		return recurring
	}
	holds := a.Explained()
	switch a.Cause {
	case check.Crashing:
		holds = false // every restart was excused, so its back-off is only the aftermath of our own doing
	case check.Unschedulable:
		holds = !slices.ContainsFunc(state.Nodes, func(n evidence.Node) bool { return !n.Ready || n.Cordoned }) &&
			!slices.ContainsFunc(state.Pods, func(p evidence.Pod) bool { return !p.Terminating.IsZero() })
	}
	if holds || slices.ContainsFunc(a.Unready, func(pod evidence.Pod) bool {
		return glance.OnRemovedAPIs[pod.UID] >= check.Repeated || r.keepsBeingDenied(ctx, pod, glance)
	}) {
		return standing
	}
	return noReason
}

func (r *runner) keepsBeingDenied(ctx context.Context, pod evidence.Pod, glance observe.Glance) bool {
	return slices.ContainsFunc(glance.Denials, func(d audit.Denial) bool {
		return d.Caller.UID == pod.UID && d.Count >= check.Repeated && r.stands(ctx, d)
	})
}

// stands tells a denial that is not tolerated, and that would come again.
func (r *runner) stands(ctx context.Context, d audit.Denial) bool {
	if d.AllowedLater || check.Tolerated(d.Denial, r.evidence) {
		return false
	} else if d.Class != rbac.Authorizer {
		return true
	}
	if time.Since(r.reviews[d.Call].at) > reviewEvery {
		allowed, err := r.observer.Allowed(ctx, d.Call, d.User)
		r.reviews[d.Call] = review{time.Now(), err == nil && !allowed}
	}
	return r.reviews[d.Call].denied
}
