// Package action does what a step says. Each kind of step is one file.
package action

import (
	"context"
	"io"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/install"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/live"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Action is one kind of step.
type Action struct {
	// Name is that of its field in a scenario's step, where it has one of its own.
	Name string
	// Do gives a *Failure if the step's own action failed. Any other error means that the run cannot tell.
	Do func(context.Context, *Env) error
	// RestartsNodes: a node's container may stop while it runs.
	RestartsNodes bool
}

var actions = []Action{
	{Name: evidence.StartingStack, Do: installStack},
	{Name: evidence.KubernetesUpgrade, Do: upgradeKubernetes},
	{Name: "upgrade", Do: upgradeComponents},
	{Name: "rollback", Do: rollback},
	{Name: "apply", Do: apply},
	{Name: "delete", Do: deleteObjects},
	{Name: "wait", Do: waitFor},
	{Name: "restart", Do: restart},
	{Name: evidence.Command, Do: runCommand, RestartsNodes: true},
}

// Of gives the action of a plan's stage.
func Of(p *plan.Plan, index int) Action {
	name := p.Stages[index].Action()
	switch {
	case index == 0:
		name = evidence.StartingStack
	case p.Stages[index].Hops != nil:
		name = evidence.KubernetesUpgrade
	}
	for _, a := range actions {
		if a.Name == name {
			return a
		}
	}
	// bisect keeps the steps that it has emptied, so that the others keep their numbers.
	return Action{Name: "nothing", Do: func(context.Context, *Env) error { return nil }}
}

// Cluster is what the actions need of one.
type Cluster interface {
	Name() string
	Engine() kind.Engine
	Kubeconfig() string
	Nodes() []string
	ControlPlanes() []string
	AcceptNodes(context.Context) (restarted []string, err error)
	LocalImages(ctx context.Context, images []string) (map[string]string, error)
	FetchImages(ctx context.Context, images []string)
	PreloadImages(ctx context.Context, images []string)
	LoadImage(ctx context.Context, image, id string) error
	MakeFolders(ctx context.Context, folders []string) error
	Stage(context.Context, kindspec.NodeImage) (kind.Staged, error)
	Kubeadm(ctx context.Context, node string, to kind.Staged, log io.Writer) error
	Kubelet(ctx context.Context, node string, to kind.Staged) error
	Probe(ctx context.Context, node string, probe kind.Probe) (kind.ProbeResult, error)
	APIServerVersion(ctx context.Context, node string) (string, error)
}

// Tools last for a whole run.
type Tools struct {
	Cluster   Cluster
	Installer *install.Installer
	Audit     *collect.AuditLog
	Staging   *Staging
	Outputs   Outputs
}

// Env is all that an action may use.
type Env struct {
	Tools
	*live.Monitor
	Stage plan.Stage
}

// Drainer drains for the step.
func (e *Env) Drainer() live.Drainer {
	return live.Drainer{Monitor: e.Monitor, Declared: e.Installer.Declares}
}

// Failure is a step's own action failing, which is a finding.
type Failure struct {
	Err error
	// Component is empty when the action is not a component's.
	Component string
	Hooks     []evidence.Ref
}

func (f *Failure) Error() string { return f.Err.Error() }

// attempt gives a call the step's timeout, and makes its error the step's failure.
func (e *Env) attempt(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := e.WithTimeout(ctx)
	defer cancel()
	if err := call(ctx); err != nil {
		return &Failure{Err: err}
	}
	return nil
}
