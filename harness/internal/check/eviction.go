package check

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// Causes of a blocked drain.
const (
	OverlappingBudgets  = "overlapping-budgets"
	NeverAllows         = "never-allows"
	BudgetBroken        = "budget-not-computed"
	NowhereToReschedule = "nowhere-to-reschedule"
	UnreadyPods         = "unready-pods"
	Refused             = "refused"
	WillNotTerminate    = "will-not-terminate"
)

// Diagnose says why the API server refused to evict a pod, and whether waiting could help.
// It never decides that an eviction is refused: only the API server does. stuck tells the
// workloads that have stopped making progress.
func Diagnose(state evidence.State, pod evidence.Pod, stuck func(evidence.Ref) bool) (block evidence.Block, certain bool) {
	block = evidence.Block{At: state.At, Node: pod.Node, Pod: pod.Ref(), Cause: Refused}
	var budget evidence.Budget
	for _, b := range state.Budgets {
		if b.Namespace == pod.Namespace && slices.Contains(pod.Budgets, b.Name) {
			budget, block.Budgets = b, append(block.Budgets, b.Ref)
		}
	}
	if len(block.Budgets) == 0 {
		block.Workloads = []evidence.Ref{pod.Workload}
		return block, false
	}
	covered := slices.DeleteFunc(slices.Clone(state.Pods), func(p evidence.Pod) bool {
		return p.Namespace != pod.Namespace || !slices.Contains(p.Budgets, budget.Name)
	})
	for _, p := range covered {
		if !slices.Contains(block.Workloads, p.Workload) {
			block.Workloads = append(block.Workloads, p.Workload)
		}
	}
	most, known := mostHealthy(state, block.Workloads, covered)
	// A pod that is leaving may yet free the place that its replacement needs.
	leaving := slices.ContainsFunc(state.Pods, func(p evidence.Pod) bool { return !p.Terminating.IsZero() })
	switch {
	case len(block.Budgets) > 1:
		block.Cause = OverlappingBudgets
		return block, true
	case budget.SyncFailed != "":
		block.Cause = BudgetBroken
		return block, true
	case !budget.Observed:
		return block, false
	case budget.DesiredHealthy >= most && known:
		block.Cause = NeverAllows
		return block, true
	}
	// Certain only if the pods that may still turn Ready could not free the budget.
	hopeful := 0
	for _, p := range covered {
		switch {
		case !p.Live():
		case p.Ready:
			hopeful++
		case p.Reason == "Unschedulable":
			block.Cause = NowhereToReschedule
			if leaving {
				hopeful++
			}
		default:
			if block.Cause == Refused {
				block.Cause = UnreadyPods
			}
			if !stuck(p.Workload) {
				hopeful++
			}
		}
	}
	missing := most - len(slices.DeleteFunc(covered, func(p evidence.Pod) bool { return !p.Live() }))
	if missing > 0 && !slices.ContainsFunc(block.Workloads, stuck) {
		hopeful += missing
	} else if missing > 0 && block.Cause == Refused {
		block.Cause = UnreadyPods
	}
	return block, block.Cause != Refused && hopeful <= budget.DesiredHealthy
}

// mostHealthy is how many pods a budget covers when all is well. Counting pods would come up short
// between an eviction and its replacement.
func mostHealthy(state evidence.State, owners []evidence.Ref, covered []evidence.Pod) (most int, known bool) {
	known = true
	for _, owner := range owners {
		if i := slices.IndexFunc(state.Workloads, func(w evidence.Workload) bool { return w.Ref == owner }); i >= 0 && owner.Kind != "Job" {
			most += state.Workloads[i].Desired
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
