package experiment

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// longestPause is how long a cluster waits for someone who may have gone home.
const longestPause = 2 * time.Hour

// Iterate is Verify, and then its run with the fix again whenever edited receives, until that is closed. It gives the last answer.
// While the fix is being edited, a fresh cluster goes through the steps before it. No cluster serves twice.
func (t *Trial) Iterate(ctx context.Context, candidate plan.Candidate, edited <-chan struct{}, tell func(Conclusion)) (Verification, error) {
	last, err := t.Verify(ctx, candidate)
	for err == nil && t.reproduce(ctx) == nil && ctx.Err() == nil {
		tell(last.Conclusion)
		var next *Verification
		next, err = t.again(ctx, candidate, edited)
		if next == nil {
			break
		}
		last = *next
	}
	return last, errors.Join(err, context.Cause(ctx))
}

// again gives nil if no edit came.
func (t *Trial) again(ctx context.Context, candidate plan.Candidate, edited <-chan struct{}) (*Verification, error) {
	s, suffix, step := t.scenario, t.nextFix(), candidate.StepIn(t.scenario.Plan)
	standby, err := s.Vary(ctx, suffix, s.Plan.Again())
	if err != nil {
		return nil, err
	}
	name := standby.Plan.Scenario.Name.Value
	running, abandon := context.WithCancel(ctx)
	defer abandon()
	var fixed *suite.Scenario
	read := make(chan struct{})
	go func() {
		defer close(read)
		fixed = t.awaitEdit(ctx, name, suffix, candidate, edited)
		if fixed == nil {
			abandon()
		}
	}()
	standby.Hold = &run.Hold{Step: step, Resume: func(ctx context.Context) (*plan.Plan, error) {
		t.options.Progress.Done(name, "ready for the fix")
		<-read
		if fixed == nil {
			return nil, context.Cause(ctx)
		}
		return fixed.Plan, nil
	}}
	result, seen := standby.Run(running, t.options, nil)
	<-read
	if fixed == nil {
		return nil, outdir.RemoveEvidence(filepath.Join(t.options.Out, result.Evidence))
	}
	return new(t.verdictOn(ctx, t.ran(newOutcome(result, seen), step), fixed, step)), nil
}

// awaitEdit gives the scenario with the edited fix. A fix that cannot be read costs no cluster.
func (t *Trial) awaitEdit(ctx context.Context, name, suffix string, candidate plan.Candidate, edited <-chan struct{}) *suite.Scenario {
	for {
		t.options.Progress.Done(name, "edit the fix and press Enter to try it; Ctrl-D ends")
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(longestPause):
			t.options.Progress.Done(name, "no edit came in "+longestPause.String())
			return nil
		case _, open := <-edited:
			if !open {
				return nil
			}
		}
		fixed, _, err := t.with(ctx, suffix, candidate)
		if err == nil {
			err = errors.Join(fixed.Plan.Unreachable, t.unchanged(ctx))
		}
		if err == nil {
			return fixed
		}
		t.options.Progress.Done(name, err.Error())
	}
}

// unchanged keeps a fix from the credit for an edit to the scenario's own charts or manifests.
func (t *Trial) unchanged(ctx context.Context) error {
	red := t.scenario.Plan
	now, err := t.scenario.Vary(ctx, "now", red.Again())
	if err != nil {
		return err
	}
	same := slices.Equal(red.Images(), now.Plan.Images())
	for step := range red.Stages {
		same = same && reflect.DeepEqual(red.RBAC(step), now.Plan.RBAC(step))
	}
	if !same {
		return errors.New("the scenario's own roles or images have changed since its red run; undo that, or start again")
	}
	return nil
}
