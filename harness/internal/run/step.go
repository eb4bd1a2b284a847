package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/install"
	"github.com/kube-rehearse/rehearse/harness/internal/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

// actionError is a step's own action failing, which is a finding. Any other error means that the run cannot tell.
type actionError struct {
	error
	component string
	hooks     []evidence.Ref
}

// overloaded tells the failures that a starved machine brings as readily as a fault: etcd missing its own deadlines,
// and the Job to which kubeadm gives 15 s before it changes anything. A real cause would show in the health check.
func overloaded(err error) bool {
	return starvation.MatchString(err.Error())
}

var starvation = regexp.MustCompile(`etcdserver: (request timed out|leader changed|no leader)|\[ERROR CreateJob\].*did not complete`)

func (r *runner) current() *evidence.Step { return &r.evidence.Steps[len(r.evidence.Steps)-1] }

func (r *runner) stage() plan.Stage { return r.plan.Stages[r.current().Index] }

func (r *runner) begin(title string) *evidence.Step {
	r.evidence.Steps = append(r.evidence.Steps, evidence.Step{Index: len(r.evidence.Steps), Title: title, Window: evidence.Window{From: time.Now()}})
	r.forget()
	return r.current()
}

// forget gives every workload a new chance.
func (r *runner) forget() {
	r.stalls, r.judgedIll, r.reviews = newStalls(patience(r.current().Index, r.stage().Settle)), nil, map[rbac.Call]review{}
}

// checkNodes has nothing to check in a cluster that is not ours.
func (r *runner) checkNodes(ctx context.Context) error {
	if r.cluster == nil {
		return nil
	}
	return r.cluster.CheckNodes(ctx)
}

// step acts, lets the cluster settle, observes it, drains it, and observes it again.
func (r *runner) step(ctx context.Context, index int) (goOn bool, err error) {
	stage := r.plan.Stages[index]
	step := r.begin(stage.Title)
	defer func() { step.To = time.Now() }()
	ctx, stopTiming := context.WithCancel(ctx)
	defer stopTiming()
	var outages func(evidence.State) []evidence.Outage
	if index > 0 { // a stack that is coming up has none
		outages = r.observer.TimeOutages(ctx)
	}

	r.doing("step %d, %s", index, stage.Title)
	err = r.act(ctx)
	if failed, ok := errors.AsType[actionError](err); ok && ctx.Err() == nil {
		step.Failure = &evidence.Failure{Component: failed.component, Message: evidence.Quoted(failed.Error()), Hooks: failed.hooks, Inconclusive: overloaded(failed)}
	} else if err != nil {
		return false, r.blameMachine(ctx, err)
	}
	step.Workloads = r.installer.Components()

	if step.Settled, err = r.observe(ctx, wait{quiet: stage.Settle, leases: true}); err != nil {
		return false, err
	}
	if outages != nil {
		step.Outages = outages(step.Settled.State)
	}
	r.done("step %d, %s: %s", index, stage.Title, outcome(step))
	if step.Failure != nil || len(step.Settled.Gaps) > 0 || index == 0 && check.BrokenStart(r.evidence) {
		return false, nil
	}
	if err := r.trialDrain(ctx); err != nil {
		return false, r.blameMachine(ctx, err)
	}
	return index > 0 || !check.BrokenStart(r.evidence), nil
}

func outcome(step *evidence.Step) string {
	if step.Failure != nil {
		return "failed"
	} else if ill := check.Health(step.Settled.State); len(ill) > 0 {
		return "unhealthy: " + check.Describe(ill)
	}
	return "settled"
}

// observe waits, and then takes an observation. There is none if a node has died: all in it would be that fault's doing.
func (r *runner) observe(ctx context.Context, w wait) (*evidence.Observation, error) {
	state, pending, err := r.await(ctx, w)
	var probes []evidence.Probe
	if err == nil {
		probes, err = r.probeNetwork(ctx)
	}
	var seen *evidence.Observation
	if err == nil {
		seen, err = r.observer.Observe(ctx, state)
	}
	if err := r.blameMachine(ctx, err); err != nil {
		return nil, err
	}
	seen.Pending, seen.Probes = pending, probes
	return seen, nil
}

// blameMachine prefers an interrupt or a dead node to the error that followed from it.
func (r *runner) blameMachine(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if dead := r.checkNodes(ctx); dead != nil {
		return dead
	}
	return err
}

// within gives one action or wait the step's timeout.
func (r *runner) within(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := r.stage().Timeout
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
}

func (r *runner) act(ctx context.Context) error {
	step := r.current()
	stage := r.stage()
	if stage.Upgrade != nil {
		step.Upgrade = &evidence.Upgrade{Changed: map[string]int{}}
	}
	switch {
	case step.Index == 0:
		return r.startingStack(ctx)
	case stage.Hops != nil:
		return r.upgradeKubernetes(ctx)
	case stage.Upgrade != nil:
		return r.components(ctx)
	}
	if stage.Apply != nil {
		if err := r.loadImages(ctx, source.Images(stage.Objects)); err != nil {
			return err
		}
	}
	ctx, cancel := r.within(ctx)
	defer cancel()
	var err error
	switch {
	case stage.Apply != nil:
		err = r.installer.Apply(ctx, stage.Objects)
	case stage.Delete != nil:
		err = r.installer.Delete(ctx, stage.Delete, stage.Objects)
	case stage.Run != nil:
		output := r.output("run")
		env := []string{"KUBECONFIG=" + r.cluster.Kubeconfig(), "REHEARSE_CLUSTER=" + r.cluster.Name, "REHEARSE_ENGINE=" + string(r.cluster.Engine())}
		if err = install.Command(ctx, stage.Run.Args, filepath.Dir(stage.File), env, output); err != nil {
			err = fmt.Errorf("%w\n%s", err, cluster.LastLines(output.String(), 10))
		}
	}
	for i := 0; err == nil && i < len(stage.Wait); i++ {
		err = r.installer.Wait(ctx, stage.Wait[i])
	}
	for i := 0; err == nil && i < len(stage.Restart); i++ {
		err = r.installer.Restart(ctx, stage.Restart[i])
	}
	if err != nil {
		return actionError{error: err}
	}
	return nil
}

// disrupt marks the time that something takes, and a while after, as the harness's own doing.
func (r *runner) disrupt(after time.Duration, do func() error) error {
	i := len(r.evidence.Disruptions)
	r.evidence.Disruptions = append(r.evidence.Disruptions, evidence.Window{From: time.Now()})
	defer func() { r.evidence.Disruptions[i].To = time.Now().Add(after) }()
	return do()
}
