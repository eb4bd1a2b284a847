package run

import (
	"context"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/plan"
)

// Hold stops a run before a step, with its cluster alive and watched, until the rest of its plan is known.
type Hold struct {
	Step int
	// Resume gives a plan whose earlier steps are the ones that have run.
	Resume func(context.Context) (*plan.Plan, error)
}

// hold counts what happens meanwhile to the step before, so that the next one answers only for itself.
func (r *runner) hold(ctx context.Context) error {
	began := time.Now()
	resumed, err := r.Hold.Resume(ctx)
	if err != nil {
		return err
	}
	r.held, r.plan, r.evidence.Allow = time.Since(began), resumed, resumed.Allow
	r.concealSecrets()
	if r.Hold.Step == 0 {
		return nil
	}
	step := r.current()
	err = r.guarded(ctx, func(ctx context.Context) error {
		later, err := r.observe(ctx, wait{})
		if err == nil {
			step.Drained.Extend(later)
		}
		return err
	})
	step.Upset = r.upset(err)
	return err
}
