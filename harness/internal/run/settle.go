package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// wait is what to wait for, besides health.
type wait struct {
	// only limits the objects whose health matters. Nil means all.
	only func(check.Ailment) bool
	// quiet is how long health must last, with no client doing anything new.
	quiet time.Duration
	// leases waits for new pods to take over the leases of old ones.
	leases bool
	// until, if it is set, ends the wait early.
	until func(observe.Glance) bool
}

// await returns when everything is healthy and quiet, or stuck, or at the step's timeout. Ill health is
// not an error here; it is in the state. pending is what else was unfinished at the timeout.
func (r *runner) await(outer context.Context, w wait) (state evidence.State, pending []string, err error) {
	ctx, cancel := r.within(outer)
	defer cancel()
	calm, lapses := time.Now(), 0
	for {
		next, err := r.next(ctx)
		if err != nil {
			// A state from before an outage says nothing of the present.
			if outer.Err() != nil || time.Since(state.At) > staleAfter {
				return state, nil, err
			}
			return state, pending, nil
		}
		state = next
		glance := r.observer.Glance()
		if w.until != nil && w.until(glance) {
			return state, nil, nil
		}
		moving := slices.DeleteFunc(r.track(ctx, state, glance), func(a check.Ailment) bool { return w.only != nil && !w.only(a) || r.stalls.stuck(a.Of) })
		// Ill health with a reason is a finding however long the quiet, so only the other kinds restart it.
		newLapse := slices.ContainsFunc(glance.Lapses[lapses:], func(l evidence.Lapse) bool { return !r.stalls.explained(l.Pod.Workload) })
		if lapses = len(glance.Lapses); newLapse || r.stalls.progressed.After(calm) ||
			slices.ContainsFunc(moving, func(a check.Ailment) bool { return !r.stalls.explained(a.Of) }) {
			calm = state.At
		}
		if len(moving) > 0 {
			pending = nil
			r.doing("step %d: waiting for %s", r.current().Index, check.Describe(moving))
			continue
		}
		pending = r.unsettled(ctx, w, state, glance, calm)
		if pending == nil {
			return state, nil, nil
		}
		r.doing("step %d: %s", r.current().Index, pending[0])
	}
}

const (
	staleAfter   = 20 * time.Second
	gatesTimeout = 15 * time.Second
)

// next is the observer's, with the components' gates.
func (r *runner) next(ctx context.Context) (evidence.State, error) {
	for {
		state, err := r.observer.Next(ctx)
		if err == nil && r.current().Failure == nil { // what a failed action was to bring about will not come
			brief, cancel := context.WithTimeout(ctx, gatesTimeout)
			state.Gates, err = r.installer.Gates(brief, state.Workloads)
			cancel()
		}
		if err == nil || ctx.Err() != nil {
			return state, cmp.Or(err, context.Cause(ctx))
		}
	}
}

func (r *runner) unsettled(ctx context.Context, w wait, state evidence.State, glance observe.Glance, calm time.Time) []string {
	if w.leases {
		if lease, vacant := r.vacantLease(ctx, state, glance); vacant {
			return []string{"waiting for a new pod to take " + lease.String()}
		}
	}
	if w.quiet > 0 && time.Since(clientsBack(glance)) < w.quiet {
		return []string{"waiting for clients to come back after the API server's silence"}
	}
	if since := time.Since(glance.LastNew); since < w.quiet && glance.LastNew.After(calm) {
		return []string{fmt.Sprintf("waiting for %s of quiet after %s", w.quiet, glance.Newest)}
	} else if time.Since(calm) < w.quiet {
		return []string{fmt.Sprintf("waiting for %s of health", w.quiet)}
	}
	return nil
}

// vacantLease finds a lease whose holder is gone, and that a pod of the same account may yet take. Until one
// does, the controllers behind it have made none of their calls. The audit log says which pod held it,
// whatever identity it wrote.
func (r *runner) vacantLease(ctx context.Context, state evidence.State, glance observe.Glance) (evidence.Ref, bool) {
	live, candidates := map[string]bool{}, map[string]bool{}
	for _, pod := range state.Pods {
		if pod.Live() {
			live[pod.UID], candidates[rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount)] = true, true
		}
	}
	for ref, leader := range glance.Leaders {
		if live[leader.Pod] || !candidates[leader.Subject] {
			continue
		}
		lease, err := r.client.CoordinationV1().Leases(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil || lease.Spec.LeaseDurationSeconds == nil {
			continue
		}
		// A candidate waits a whole duration from when it first looks, which is at its start. After that
		// and some retries, the new version evidently does not want this lease.
		since := leader.Renewed
		for _, pod := range state.Pods {
			if started := glance.Started[pod.UID]; rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount) == leader.Subject && started.After(since) {
				since = started
			}
		}
		if time.Since(since) < time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second*3/2+leaseRetries {
			return ref, true
		}
	}
	return evidence.Ref{}, false
}

const leaseRetries = 15 * time.Second
