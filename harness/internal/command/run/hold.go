package run

import (
	"context"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Hold stops a run before a step, with its cluster alive and watched, until the rest of its plan is known.
type Hold struct {
	Step int
	// Resume gives a plan whose earlier steps are the ones that have run.
	Resume func(context.Context) (*plan.Plan, error)
}

// hold counts what happens meanwhile to the step before, so that the next one answers only for itself.
func (r *runner) hold(ctx context.Context, s *session) error {
	began := time.Now()
	resumed, err := r.Hold.Resume(ctx)
	if err != nil {
		return err
	}
	step := r.Hold.Step
	r.Hold, r.held, s.run.Allow = nil, time.Since(began), resumed.Allow
	r.take(resumed)
	if step == 0 {
		return nil
	}
	env := s.env(s.run, r.plan.Stages[step-1])
	err = s.watchdog.guard(ctx, func(ctx context.Context) error {
		later, err := env.Settle(ctx, settle.Goal{})
		if err == nil {
			env.Step.Drained = env.Step.Drained.Merge(later)
		}
		return err
	})
	env.Step.To, env.Step.InfraFault = time.Now(), infraFaultOf(err)
	return err
}
