package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/action"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// step acts, lets the cluster settle, observes it, drains it, and observes it again.
func (s *session) step(ctx context.Context, p *plan.Plan, index int) (goOn bool, err error) {
	stage, act := p.Stages[index], action.Of(p, index)
	step := s.run.Begin(stage.Title, act.Name, time.Now())
	defer func() { step.To, step.InfraFault = time.Now(), infraFaultOf(err) }()
	s.progress.Doing(s.run.Scenario, fmt.Sprintf("step %d, %s", index, stage.Title))
	env, policyBefore := s.env(s.run, stage), s.observer.Policy()

	if err := s.actAndSettle(ctx, p, env, act); err != nil {
		return false, err
	}
	s.progress.Done(s.run.Scenario, fmt.Sprintf("step %d, %s: %s", index, stage.Title, outcome(step)))
	if step.Failure != nil || len(step.Settled.Gaps) > 0 || check.BrokenStart(s.run) {
		return false, nil
	}

	scope := drainScope(s.run, stage.Drain, rolesChanged(policyBefore, s.observer.Policy()))
	err = s.watchdog.guard(ctx, func(ctx context.Context) error { return drainStep(ctx, env, scope) })
	if err != nil {
		return false, err
	}
	step.Finished = true
	s.progress.Done(s.run.Scenario, fmt.Sprintf("step %d, %s", index, drainOutcome(step)))
	return !check.BrokenStart(s.run), nil
}

func (s *session) actAndSettle(ctx context.Context, p *plan.Plan, env *action.Env, act action.Action) error {
	step := env.Step
	if step.Index > 0 { // a stack that is coming up has no outages
		endpoints := collect.StartEndpointLog(ctx, env.Quick, s.run.Availability)
		defer func() { step.EndpointSamples = endpoints.Stop() }()
	}
	err := s.watchdog.guard(ctx, func(ctx context.Context) error {
		return env.Retry(ctx, "marking the volumes' files", s.observer.BeforeStep)
	})
	if err != nil {
		return err
	}
	if err := s.act(ctx, env, act); err != nil {
		return err
	}
	step.Workloads, step.Named = env.Installer.Components(), env.Installer.TakeNamed()
	step.SameValues = env.Installer.WithSameValues(step.Installed)
	if step.Index == 0 {
		env.Staging.AddImages(s.life, p.Images())
	}
	var settled *evidence.Observation
	err = s.watchdog.guard(ctx, func(ctx context.Context) (err error) {
		if err := env.RunCronJobs(ctx); err != nil {
			return err
		}
		settled, err = env.ExerciseAndSettle(ctx, settle.Goal{Quiet: env.Stage.Settle, Leases: true})
		return err
	})
	if err == nil { // if a node has died, all in the observation would be that fault's doing
		step.Settled = settled
	}
	return err
}

// act records the failure of the step's own action, and returns any other error.
func (s *session) act(ctx context.Context, env *action.Env, act action.Action) (err error) {
	do := func(ctx context.Context) error { return act.Do(ctx, env) }
	if act.RestartsNodes {
		err = do(ctx)
	} else {
		err = s.watchdog.guard(ctx, do)
	}
	failure, failed := errors.AsType[*action.Failure](err)
	if !failed || ctx.Err() != nil {
		return err
	}
	// Helm and the API server quote the values that they refuse.
	message := secret.WithoutInput(failure.Error())
	env.Step.Failure = &evidence.Failure{
		Component: failure.Component, Message: evidence.UnscrubbedText(message), Hooks: failure.Hooks,
	}
	ctx, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
	defer cancel()
	state, _ := env.Sampler.Next(ctx) // if the API server is down, the wait that follows says so
	env.Step.Failure.Unready = slices.DeleteFunc(state.Pods, func(p evidence.Pod) bool { return p.Ready || !p.Live() })
	return nil
}

// cleanUp follows the last step.
func (s *session) cleanUp(ctx context.Context, p *plan.Plan) error {
	env := s.env(s.run, p.Stages[len(p.Stages)-1])
	err := s.watchdog.guard(ctx, env.DeleteCustomObjects)
	env.Step.To, env.Step.InfraFault = time.Now(), infraFaultOf(err)
	return err
}

func outcome(step *evidence.Step) string {
	unhealthy := health.Assess(step.Settled.State)
	switch {
	case step.Failure != nil:
		return "failed"
	case len(unhealthy) > 0:
		return "unhealthy: " + health.Describe(unhealthy)
	}
	return "settled"
}
