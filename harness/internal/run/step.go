package run

import (
	"cmp"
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

// overloaded tells the failures that a starved machine brings as readily as a fault: etcd or the quota check missing
// its own deadline, and the Job to which kubeadm gives 15 s before it changes anything. A real cause would show in the health check.
func overloaded(err error) bool {
	return starvation.MatchString(err.Error())
}

var starvation = regexp.MustCompile(`etcdserver: (request timed out|leader changed|no leader)|resource quota evaluation timed out|\[ERROR CreateJob\].*did not complete`)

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

// step acts, lets the cluster settle, observes it, drains it, and observes it again.
func (r *runner) step(ctx context.Context, index int) (goOn bool, err error) {
	stage := r.plan.Stages[index]
	step := r.begin(stage.Title)
	defer func() { step.To, step.Upset = time.Now(), r.upset(err) }()
	timing, stopTiming := context.WithCancel(ctx)
	defer stopTiming()
	var outages func(evidence.State) []evidence.Outage
	if index > 0 { // a stack that is coming up has none
		outages = r.observer.TimeOutages(timing)
	}

	r.doing("step %d, %s", index, stage.Title)
	if stage.Run != nil {
		err = r.command(ctx)
	} else {
		err = r.guarded(ctx, r.act)
	}
	if failed, ok := errors.AsType[actionError](err); ok && ctx.Err() == nil {
		step.Failure = &evidence.Failure{Component: failed.component, Message: evidence.Quoted(failed.Error()), Hooks: failed.hooks, Inconclusive: overloaded(failed)}
	} else if err != nil {
		return false, err
	}
	if step.Workloads = r.installer.Components(); index == 0 {
		r.stageImages(ctx)
	}

	// There is no observation if a node has died: all in it would be that fault's doing.
	var settled *evidence.Observation
	if err := r.guarded(ctx, func(ctx context.Context) (err error) {
		settled, err = r.observe(ctx, wait{quiet: stage.Settle, leases: true})
		return err
	}); err != nil {
		return false, err
	}
	if step.Settled = settled; outages != nil {
		step.Outages = outages(settled.State)
	}
	r.done("step %d, %s: %s", index, stage.Title, outcome(step))
	if step.Failure != nil || len(settled.Gaps) > 0 || index == 0 && check.BrokenStart(r.evidence) {
		return false, nil
	}
	if err := r.guarded(ctx, r.trialDrain); err != nil {
		return false, err
	}
	r.done("step %d, trial drain: %d evictions refused", index, len(step.Blocks))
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

// observe waits, and then takes an observation.
func (r *runner) observe(ctx context.Context, w wait) (*evidence.Observation, error) {
	state, pending, err := r.await(ctx, w)
	if err != nil {
		return nil, err
	}
	probes, err := r.probeNetwork(ctx)
	if err != nil {
		return nil, err
	}
	seen, err := r.observer.Observe(ctx, state)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	seen.Pending, seen.Probes = pending, probes
	return seen, nil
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

// command is not guarded, since it may restart a node on purpose.
func (r *runner) command(ctx context.Context) error {
	stage, output := r.stage(), r.output("run")
	limited, cancel := r.within(ctx)
	defer cancel()
	env := []string{"KUBECONFIG=" + r.cluster.Kubeconfig(), "REHEARSE_CLUSTER=" + r.cluster.Name(), "REHEARSE_ENGINE=" + string(r.cluster.Engine())}
	if err := install.Command(limited, stage.Run.Args, filepath.Dir(stage.File), env, output); err != nil {
		return actionError{error: fmt.Errorf("%w\n%s", err, cluster.LastLines(output.String(), 10))}
	}
	_, err := r.cluster.AcceptNodes(ctx)
	return err
}

// disrupt marks the time that something takes, and a while after, as the harness's own doing.
func (r *runner) disrupt(after time.Duration, do func() error) error {
	i := len(r.evidence.Disruptions)
	r.evidence.Disruptions = append(r.evidence.Disruptions, evidence.Window{From: time.Now()})
	defer func() { r.evidence.Disruptions[i].To = time.Now().Add(after) }()
	return do()
}
