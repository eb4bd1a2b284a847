package live

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// sample adds to a state all else that settling needs.
func (m *Monitor) sample(ctx context.Context, state evidence.State) settle.Sample {
	peek, index := m.Observer.Peek(), health.NewIndex(state)
	soFar := *m.Run
	soFar.APIServerStarts = peek.APIServerStarts
	s := settle.Sample{
		State: state, Disruptions: health.CountedDisruptions(peek.Disruptions, &soFar), Refused: map[string]bool{},
		LastNew: peek.LastNew, Newest: peek.Newest, FirstCalls: peek.FirstCalls, Silences: peek.Silences,
		Leases: m.vacantLeases(ctx, peek, index),
	}
	troubled := map[string]bool{}
	for _, pod := range state.Pods {
		troubled[pod.UID] = pod.Live() && !pod.Ready
	}
	for _, d := range s.Disruptions {
		troubled[d.Pod.UID] = true
	}
	for pod, calls := range peek.OnRemovedAPIs {
		s.Refused[pod] = troubled[pod] && calls >= check.Repeated
	}
	for _, d := range peek.Denials {
		if pod := d.Caller.UID; troubled[pod] && !s.Refused[pod] {
			s.Refused[pod] = m.KeepsBeingDenied(ctx, d)
		}
	}
	return s
}

// vacantLeases finds those whose holder is gone. The audit log says which pod held one, whatever identity it wrote.
func (m *Monitor) vacantLeases(ctx context.Context, peek collect.Peek, index *health.Index) (vacant []settle.Lease) {
	for ref, leader := range peek.Leaders {
		if index.IsLive(leader.Pod) {
			continue
		}
		lease, err := m.Patient.CoordinationV1().Leases(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err == nil && lease.Spec.LeaseDurationSeconds != nil {
			duration := time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
			vacant = append(vacant, settle.Lease{Ref: ref, Subject: leader.Subject, Renewed: leader.Renewed, Duration: duration})
		}
	}
	return vacant
}

// KeepsBeingDenied reports whether a denial has recurred, would come again, and would fail the run.
func (m *Monitor) KeepsBeingDenied(ctx context.Context, d audit.Denial) bool {
	// A server that delegates keeps the answer for a while, so the log shows few of its refusals.
	recurred := d.Count >= check.Repeated || d.Via == evidence.Delegated
	if !recurred || d.AllowedLater || m.reviews.tolerated(d.Denial) {
		return false
	}
	return d.Class != rbac.Authorizer || m.reviews.denied(ctx, d)
}

// reviews paces the question whether a denial still stands.
type reviews struct {
	client    kubernetes.Interface
	tolerated func(evidence.Denial) bool
	answers   map[rbac.Call]review
}

type review struct {
	at     time.Time
	denied bool
}

func newReviews(client kubernetes.Interface, run *evidence.Run) *reviews {
	return &reviews{client: client, tolerated: check.Tolerance(run), answers: map[rbac.Call]review{}}
}

func (r *reviews) denied(ctx context.Context, d audit.Denial) bool {
	if time.Since(r.answers[d.Call].at) > timing.Review {
		allowed, err := collect.Allowed(ctx, r.client, d.Call, d.User)
		r.answers[d.Call] = review{time.Now(), err == nil && !allowed}
	}
	return r.answers[d.Call].denied
}
