package drain

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// diagnose says why the API server refused to evict a pod, and whether that is final. It never decides that an
// eviction is refused: only the API server does. stuck reports the workloads that have stopped making progress.
func diagnose(index *health.Index, pod evidence.Pod, stuck func(evidence.Ref) bool) (block evidence.Block, final bool) {
	block = evidence.Block{Node: pod.Node, Pod: pod.Ref(), Budgets: pod.BudgetRefs(), Cause: finding.EvictionRefused}
	if len(block.Budgets) == 0 {
		block.Workloads = []evidence.Ref{pod.Workload}
		return block, false
	}
	budget := index.Budgets[block.Budgets[len(block.Budgets)-1]]
	covered := index.Pods[budget.Ref]
	for _, p := range covered {
		if !slices.Contains(block.Workloads, p.Workload) {
			block.Workloads = append(block.Workloads, p.Workload)
		}
	}
	most, known := mostHealthy(index, block.Workloads, covered)
	switch {
	case len(block.Budgets) > 1:
		block.Cause = finding.OverlappingBudgets
		return block, true
	case budget.SyncFailed != "":
		block.Cause = finding.BudgetNotComputed
		return block, true
	case !budget.Observed:
		return block, false
	case budget.DesiredHealthy >= most && known:
		block.Cause = finding.NeverAllows
		return block, true
	}

	// It is final only if the pods that are Ready, or may still turn so, could not free the budget.
	live, hopeful := 0, 0
	for _, p := range covered {
		if !p.Live() {
			continue
		}
		live++
		switch {
		case p.Ready:
			hopeful++
		case health.PodCause(*p) == finding.Unschedulable:
			block.Cause = finding.NowhereToReschedule
			if index.AnyTerminating { // that may yet free the place
				hopeful++
			}
		default:
			if block.Cause == finding.EvictionRefused {
				block.Cause = finding.UnreadyPods
			}
			if !stuck(p.Workload) {
				hopeful++
			}
		}
	}
	switch missing := most - live; {
	case missing > 0 && !slices.ContainsFunc(block.Workloads, stuck):
		hopeful += missing
	case missing > 0 && block.Cause == finding.EvictionRefused:
		block.Cause = finding.UnreadyPods
	}
	return block, block.Cause != finding.EvictionRefused && hopeful <= budget.DesiredHealthy
}

// mostHealthy is how many pods a budget covers when all is well. Counting pods would come up short
// between an eviction and its replacement.
func mostHealthy(index *health.Index, owners []evidence.Ref, covered []*evidence.Pod) (most int, known bool) {
	known = true
	for _, owner := range owners {
		if w, exists := index.Workloads[owner]; exists && owner.Kind != "Job" {
			most += w.Desired
			continue
		}
		for _, p := range covered {
			if p.Workload == owner && p.Live() {
				most++
			} else if p.Workload == owner && owner.Kind != "Pod" {
				known = false // its own controller may be replacing it
			}
		}
	}
	return most, known
}
