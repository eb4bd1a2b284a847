package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// devicesOfANode is how many of each device a node says it has.
const devicesOfANode = "1000"

// provideStandIns gives the cluster what the starting stack needs and kind lacks.
func (e *Env) provideStandIns(ctx context.Context) error {
	f := e.Stage.Fit
	if f == nil {
		return nil
	}
	ctx, cancel := e.WithTimeout(ctx)
	defer cancel()
	if len(f.Folders) > 0 {
		if err := e.Cluster.MakeFolders(ctx, f.Folders); err != nil {
			return fmt.Errorf("making the folders that stand in for volumes: %w", err)
		}
	}
	capacity := map[string]string{}
	for _, device := range f.Devices {
		capacity[device] = devicesOfANode
	}
	for i, node := range e.workers() {
		if i < len(f.Labels) && len(f.Labels[i]) > 0 {
			if err := e.patchNode(ctx, node, map[string]fields{"metadata": {"labels": f.Labels[i]}}); err != nil {
				return err
			}
		}
		if len(capacity) > 0 {
			patch := map[string]fields{"status": {"capacity": capacity, "allocatable": capacity}}
			if err := e.patchNode(ctx, node, patch, "status"); err != nil {
				return err
			}
		}
	}
	if err := e.Installer.ApplyStandIns(ctx, f.Objects); err != nil {
		return &Failure{Err: fmt.Errorf("making a stand-in, which --no-fit turns off: %w", err)}
	}
	return nil
}

// workers gives the nodes that run workloads, in the order of the cluster's description.
func (e *Env) workers() []string {
	nodes := slices.Sorted(slices.Values(e.Cluster.Nodes()))
	workers := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
		return slices.Contains(e.Cluster.ControlPlanes(), node)
	})
	if len(workers) == 0 {
		return nodes
	}
	return workers
}

type fields = map[string]map[string]string

func (e *Env) patchNode(ctx context.Context, node string, patch map[string]fields, subresource ...string) error {
	data, _ := json.Marshal(patch) // strings cannot fail
	nodes := e.Patient.CoreV1().Nodes()
	_, err := nodes.Patch(ctx, node, types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
	if err != nil {
		return fmt.Errorf("giving node %s its stand-ins: %w", node, err)
	}
	return nil
}

// fitted gives a release as it is sent to kind.
func (e *Env) fitted(release *source.Release) *source.Release {
	f := e.Stage.Fit
	if f == nil {
		return release
	}
	return release.Edited(func(o object.Object) bool { return f.Edit(release.Name, release.Namespace, o) })
}
