package live

import (
	"context"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// awaitRecovery takes inventories until nothing in one is broken that may yet recover by itself.
// A controller, a Service or an API can lag its healthy pods.
func (m *Monitor) awaitRecovery(
	ctx context.Context, goal settle.Goal, state evidence.State,
) (evidence.State, *evidence.Inventory, error) {
	recovery := settle.NewRecovery(m.Limits.Settle, m.Timeout, time.Now())
	for {
		var inventory *evidence.Inventory
		err := m.Retry(ctx, "reading the cluster's objects", func(ctx context.Context) (err error) {
			inventory, err = m.Observer.Inventory(ctx, state)
			return err
		})
		if err != nil {
			return state, nil, err
		}
		broken := check.Recovering(m.Run, m.candidateOf(ctx, state, inventory))
		if m.Step.Failure != nil || !recovery.WorthWaiting(time.Now(), broken) {
			return state, inventory, nil
		}
		m.Doing("waiting for %s to recover", slices.Min(broken))
		m.tracker.GiveUp(state)
		wait, next := m.tracker.Wait(settle.Goal{Only: goal.Only}, time.Now()), time.Now().Add(timing.Inventory)
		state, _, err = m.Poll(ctx, func(_ context.Context, sample settle.Sample) (bool, error) {
			return wait.Next(sample).Outcome != settle.Waiting && sample.At.After(next), nil
		})
		if err != nil {
			return state, nil, err
		}
	}
}

// candidateOf gives what an observation would hold now, and takes nothing away from the real one.
func (m *Monitor) candidateOf(
	ctx context.Context, state evidence.State, inventory *evidence.Inventory,
) *evidence.Observation {
	candidate := &evidence.Observation{State: state, Inventory: inventory}
	for _, d := range m.Observer.Peek().Denials {
		if m.KeepsBeingDenied(ctx, d) {
			candidate.Denials = append(candidate.Denials, d.Denial)
		}
	}
	return candidate
}
