package suite

import (
	"context"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// mostByDefault holds even on a large machine, where the disk is then the limit.
const mostByDefault = 4

// DefaultParallel is how many of the scenarios' clusters the machine can run at a time.
func DefaultParallel(ctx context.Context, scenarios ...*Scenario) int {
	if len(scenarios) == 0 {
		return 1
	}
	engine, err := kind.FindEngine(ctx, scenarios[0].Machine.Engine)
	if err != nil {
		return 1 // the run reports it
	}
	nodes, err := engine.NodeCapacity(ctx)
	if err != nil {
		return 1
	}
	return parallelWithin(nodes, scenarios)
}

func parallelWithin(capacity int, scenarios []*Scenario) int {
	largest := 2 // a lone node has the control plane, which is most of a cluster's load
	for _, s := range scenarios {
		if s.mayCollide() {
			return 1
		}
		largest = max(largest, len(s.Plan.Cluster.Kind.Nodes))
	}
	return min(max(capacity/largest, 1), mostByDefault)
}

// mayCollide reports whether two runs could get in each other's way. A run step may write any file or image.
func (s *Scenario) mayCollide() bool {
	hasCommand := slices.ContainsFunc(s.Plan.Scenario.Steps, func(step scenario.Step) bool { return step.Run != nil })
	return hasCommand || s.Plan.Cluster.UsesHost()
}
