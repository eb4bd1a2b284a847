// Package run takes a plan through a cluster. For each step it acts, settles, observes, drains, and observes again.
package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/live"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Progress is told what a run is doing, and what it has done.
type Progress = live.Progress

// Silent tells nobody.
type Silent struct{}

// Doing does nothing.
func (Silent) Doing(string, string) {}

// Done does nothing.
func (Silent) Done(string, string) {}

// Then gets a run's cluster after its last step, unless an error ended the run.
type Then func(context.Context, *evidence.Run, *LiveCluster)

// Options say how to run a scenario.
type Options struct {
	NewCluster NewCluster
	// Out gets a folder of evidence for each scenario.
	Out          string
	Keep, Strict bool
	Progress     Progress
	// Rerun is the command that runs the scenario again.
	Rerun string
	Then  Then
	Hold  *Hold
	// BeforeDeleting, if it is set, gets a pass or a fail while the cluster is still there. A failed deletion then
	// adds its error to the result that Scenario returns.
	BeforeDeleting func(result.Scenario)
}

// runner is one run, from before its cluster exists until after it is gone.
type runner struct {
	Options
	// plan is the written one, fitted to kind.
	written, plan *plan.Plan
	// unstarted says, by release, why an earlier cluster of the run did not start it.
	unstarted map[string]string
	recorder  *recorder
	started   time.Time
	// held is how long a Hold took, which is not the scenario's time.
	held time.Duration
	// kept says how to reach a cluster that was kept.
	kept string
}

// Scenario runs a plan and judges it. Whatever goes wrong is in the result.
func Scenario(ctx context.Context, p *plan.Plan, options Options) (result.Scenario, *evidence.Run) {
	s := p.Scenario
	run := &evidence.Run{
		APIVersion: scenario.APIVersion, Scenario: s.Name.Value, File: s.File, Strict: options.Strict,
		Rerun: evidence.UnscrubbedText(options.Rerun), Allow: p.Allow, Expect: s.Expect,
		Availability: p.Availability(), Planned: len(p.Stages), Images: map[string]string{}, Kept: options.Keep,
		Risks: diff.ForRun(p),
	}
	options.Progress = scrubbedProgress{options.Progress}
	r := &runner{Options: options, written: p, unstarted: map[string]string{}, started: time.Now()}
	r.recorder = &recorder{run: run, dir: filepath.Join(options.Out, s.Name.Value), earlier: map[string]string{}}
	run.AddError(r.runUntilStarted(ctx))
	return r.judge(), run
}

// judge saves the evidence, and gives the result as it stands.
func (r *runner) judge() result.Scenario {
	run := r.recorder.run
	run.AddError(r.recorder.write())
	result := check.Judge(run)
	result.Seconds, result.Evidence = check.Seconds(time.Since(r.started)-r.held), r.written.Scenario.Name.Value
	if r.kept != "" {
		result.Notes = append(result.Notes, r.kept)
	}
	return result
}

func (r *runner) run(ctx context.Context) (err error) {
	if err := errors.Join(r.plan.Unreachable, context.Cause(ctx), r.recorder.clear()); err != nil {
		return err
	}
	cluster, err := r.NewCluster(ctx, r.plan.Cluster)
	if err != nil {
		return err
	}
	r.recorder.run.Cluster = cluster.Name()
	defer func() {
		if released := r.release(ctx, cluster, err); released != nil && errors.Is(err, errUnstarted) {
			err = released
		} else {
			err = errors.Join(err, released)
		}
	}()

	defer func() { r.recorder.run.Pulls = cluster.Pulls() }()
	fetching, stopFetching := context.WithCancel(ctx)
	defer stopFetching()
	if err := r.create(fetching, cluster); err != nil {
		return err
	}
	s, err := connect(ctx, cluster, r.plan, r.recorder, r.Progress)
	if err != nil {
		return err
	}
	defer s.close()
	for i := range r.plan.Stages {
		goOn, err := r.step(ctx, s, i)
		s.run.Pulls = cluster.Pulls()
		// After every step, so that a run that is killed leaves what it had.
		err = errors.Join(err, r.recorder.save(ctx, s))
		if err != nil {
			return err
		}
		if !goOn {
			break
		}
	}
	if r.Then != nil {
		r.Then(ctx, s.run, s.handOver(r.plan))
	}
	return nil
}

func (r *runner) step(ctx context.Context, s *session, index int) (goOn bool, err error) {
	if r.Hold != nil && r.Hold.Step == index {
		if err := r.hold(ctx, s); err != nil {
			return false, err
		}
	}
	if index == 0 {
		return r.start(ctx, s)
	}
	goOn, err = s.step(ctx, r.plan, index)
	if err != nil || !goOn || index < len(r.plan.Stages)-1 || r.Keep {
		return goOn, err
	}
	// Then needs the objects in order to work on the faults that there already are.
	if r.Then != nil && len(check.Faults(check.Since(s.run, 0), s.run.Expect, r.Strict)) > 0 {
		return false, nil
	}
	return false, s.cleanUp(ctx, r.plan)
}

func (r *runner) create(ctx context.Context, cluster Cluster) error {
	run := r.recorder.run
	// Every image first: a missing one should not cost the minutes before it is needed.
	for _, image := range r.plan.NodeImages() {
		r.Progress.Doing(run.Scenario, "getting the node image "+image.Ref)
		id, err := cluster.EnsureImage(ctx, image)
		if err != nil {
			return err
		}
		run.Images[image.Ref] = id
	}
	// While the cluster comes up. Each step waits for its own.
	go cluster.FetchImages(ctx, r.plan.Images())
	r.Progress.Done(run.Scenario, "creating cluster "+cluster.Name())
	return cluster.Create(ctx, r.plan.Stages[0].Images())
}

func (r *runner) release(ctx context.Context, cluster Cluster, ended error) error {
	if r.Keep && !errors.Is(ended, errUnstarted) {
		r.kept = fmt.Sprintf("cluster %s is kept, with KUBECONFIG=%s; rehearse clean deletes it",
			cluster.Name(), cluster.Kubeconfig())
		return cluster.Keep()
	}
	if ended == nil && r.BeforeDeleting != nil {
		if early := r.judge(); early.Verdict != finding.Error {
			r.BeforeDeleting(early)
		}
	}
	r.Progress.Doing(r.recorder.run.Scenario, "deleting cluster "+cluster.Name())
	return cluster.Delete(ctx)
}
