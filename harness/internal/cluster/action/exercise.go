package action

import (
	"context"
	"slices"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// exercise gives the stack some work while a step watches it. It gives what came of that.
// healthy is the cluster as the watch begins, and watched is closed when the watch has ended.
type exercise func(ctx context.Context, healthy evidence.State, watched <-chan struct{}) evidence.Exercises

// ExerciseAndSettle is Settle, with new custom objects made and the charts' tests run during the wait.
// Only the starting stack and the upgrades that follow it get those.
func (e *Env) ExerciseAndSettle(ctx context.Context, goal settle.Goal) (*evidence.Observation, error) {
	step := e.Step
	isCompared := step.Upgrade != nil || step.Index == 0 && e.Run.Planned > 1
	if !isCompared || step.Failure != nil {
		return e.Settle(ctx, goal)
	}
	exercises := append(e.copyExercises(), e.testExercises()...)
	if len(exercises) == 0 {
		return e.Settle(ctx, goal)
	}
	healthy, _, err := e.Wait(ctx, settle.Goal{})
	if err != nil {
		return nil, err
	}
	e.GiveUp(healthy)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watched, records := make(chan struct{}), make([]evidence.Exercises, len(exercises))
	for i, run := range exercises {
		running.Go(func() { records[i] = run(ctx, healthy, watched) })
	}
	state, pending, err := e.Wait(ctx, goal)
	if err != nil {
		return nil, err
	}
	e.GiveUp(state)
	close(watched)
	e.Doing("waiting for new custom objects and the charts' tests")
	running.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	step.Exercises = &evidence.Exercises{}
	for _, record := range records {
		step.Exercises.Copies = append(step.Exercises.Copies, record.Copies...)
		step.Exercises.Tests = append(step.Exercises.Tests, record.Tests...)
	}

	seen, err := e.Settle(ctx, settle.Goal{})
	if err == nil {
		seen.Pending = slices.Concat(pending, seen.Pending)
	}
	return seen, err
}
