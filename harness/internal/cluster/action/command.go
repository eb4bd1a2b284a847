package action

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/install"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// runCommand is a run step. Its command may restart a node on purpose.
func runCommand(ctx context.Context, e *Env) error {
	began, output := time.Now(), e.Outputs.of(e.Step.Index, "run")
	env := []string{
		"KUBECONFIG=" + e.Cluster.Kubeconfig(),
		"REHEARSE_CLUSTER=" + e.Cluster.Name(),
		"REHEARSE_ENGINE=" + string(e.Cluster.Engine()),
	}
	failure := e.attempt(ctx, func(ctx context.Context) error {
		if err := install.Command(ctx, e.Stage.Run.Args, filepath.Dir(e.Stage.File), env, output); err != nil {
			return fmt.Errorf("%w\n%s", err, kind.LastLines(output.String(), 10))
		}
		return nil
	})
	restarted, err := e.Cluster.AcceptNodes(ctx)
	for _, node := range restarted {
		e.Run.Operations = append(e.Run.Operations, evidence.Operation{
			Window: evidence.Window{From: began, To: time.Now()}, Kind: evidence.NodeRestart,
			Node: node, ControlPlane: slices.Contains(e.Cluster.ControlPlanes(), node),
		})
	}
	if err == nil && failure == nil && restarted != nil {
		err = e.awaitReboot(ctx, restarted, began)
	}
	return cmp.Or(err, failure)
}

// awaitReboot waits for the nodes' kubelets to report. Until then the API server still has their pods as Ready.
func (e *Env) awaitReboot(ctx context.Context, nodes []string, since time.Time) error {
	e.Doing("waiting for the pods of %v to start again", nodes)
	_, _, err := e.Poll(ctx, func(_ context.Context, s settle.Sample) (bool, error) {
		return !slices.ContainsFunc(s.Pods, func(p evidence.Pod) bool {
			return slices.Contains(nodes, p.Node) && p.Live() && p.Ready && p.Started.Before(since.Truncate(time.Second))
		}), nil
	})
	return err
}
