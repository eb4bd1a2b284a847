package run

import (
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/action"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// LiveCluster is a run's cluster after its last step. Nothing done to it shows in the evidence.
type LiveCluster struct {
	session *session
	stage   plan.Stage
	// failed is the change whose install failed, until it succeeds.
	failed *plan.Change
}

func (s *session) handOver(p *plan.Plan) *LiveCluster {
	last := s.run.Steps[len(s.run.Steps)-1]
	c := &LiveCluster{session: s, stage: p.Stages[last.Index]}
	for _, change := range c.stage.Changes {
		if last.Failure != nil && change.Name == last.Failure.Component && change.New != nil && !change.IsTransient() {
			c.failed = change
		}
	}
	return c
}

// env begins the last step again, in a copy of the evidence.
func (c *LiveCluster) env() *action.Env {
	scratch := *c.session.run
	last := scratch.Steps[len(scratch.Steps)-1]
	scratch.Steps, scratch.Images = slices.Clone(scratch.Steps), maps.Clone(scratch.Images)
	// The step keeps its observation, which is the baseline if it is the starting stack.
	scratch.Steps[last.Index].Upgrade = nil
	return c.session.env(&scratch, c.stage)
}

// Policy is the cluster's RBAC as it is now.
func (c *LiveCluster) Policy(ctx context.Context) (objects []rbac.Object, err error) {
	env := c.env()
	err = env.Retry(ctx, "reading the roles", func(ctx context.Context) (err error) {
		objects, err = collect.ReadPolicy(ctx, env.Patient)
		return err
	})
	return objects, err
}

// ApplyAndRecheck applies objects, lets the subjects' programs run again, and gives the denials that come then.
func (c *LiveCluster) ApplyAndRecheck(
	ctx context.Context, objects []object.Object, subjects []string,
) (denials []evidence.Denial, err error) {
	env := c.env()
	err = c.session.watchdog.guard(ctx, func(ctx context.Context) error {
		if err := applyAndReplacePods(ctx, env, objects, subjects); err != nil {
			return err
		}
		if c.failed != nil {
			if err := env.Install(ctx, c.failed); err == nil { // if it fails again, a denial tells why
				c.failed = nil
			}
		}
		denials, err = awaitDenials(ctx, env)
		return err
	})
	return denials, err
}

// applyAndReplacePods replaces the subjects' pods, since a program may wait minutes before it repeats a refused call.
func applyAndReplacePods(ctx context.Context, env *action.Env, objects []object.Object, subjects []string) error {
	ctx, cancel := env.WithTimeout(ctx)
	defer cancel()
	state, err := env.State(ctx)
	if err != nil {
		return err
	}
	if err := env.Installer.MakeNamespaces(ctx, objects); err != nil {
		return err
	}
	if err := env.Installer.Apply(ctx, objects); err != nil {
		return err
	}
	for _, pod := range state.Pods {
		if !pod.Workload.IsLongRunning() || !slices.Contains(subjects, rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount)) {
			continue
		}
		err := env.Patient.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// awaitDenials ends its wait as soon as the next denials are certain.
func awaitDenials(ctx context.Context, env *action.Env) ([]evidence.Denial, error) {
	// The old pods' last calls may still come in for a moment.
	since := time.Now().Add(timing.QuietAfterDrain)
	denied := func(ctx context.Context) bool {
		peek := env.Observer.Peek()
		stands := func(d audit.Denial) bool { return d.Last.After(since) && env.KeepsBeingDenied(ctx, d) }
		return time.Since(peek.LastNew) > timing.QuietAfterDrain && slices.ContainsFunc(peek.Denials, stands)
	}
	state, _, err := env.WaitUntil(ctx, settle.Goal{Quiet: env.Stage.Settle, Leases: true}, denied)
	if err != nil {
		return nil, err
	}
	seen, err := env.Observe(ctx, state)
	if err != nil {
		return nil, err
	}
	return seen.Denials, nil
}
