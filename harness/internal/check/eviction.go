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
func (c *Census) Diagnose(pod evidence.Pod, stuck func(evidence.Ref) bool) (block evidence.Block, certain bool) {
	block = evidence.Block{At: c.At, Node: pod.Node, Pod: pod.Ref(), Budgets: budgetsOf(pod), Cause: Refused}
	if len(block.Budgets) == 0 {
		block.Workloads = []evidence.Ref{pod.Workload}
		return block, false
	}
	budget := c.budgets[block.Budgets[len(block.Budgets)-1]]
	covered := c.pods[budget.Ref]
	for _, p := range covered {
		if !slices.Contains(block.Workloads, p.Workload) {
			block.Workloads = append(block.Workloads, p.Workload)
		}
	}
	most, known := c.mostHealthy(block.Workloads, covered)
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
			if c.leaving { // a pod that is leaving may yet free the place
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
	missing := most - len(slices.DeleteFunc(slices.Clone(covered), func(p *evidence.Pod) bool { return !p.Live() }))
	if missing > 0 && !slices.ContainsFunc(block.Workloads, stuck) {
		hopeful += missing
	} else if missing > 0 && block.Cause == Refused {
		block.Cause = UnreadyPods
	}
	return block, block.Cause != Refused && hopeful <= budget.DesiredHealthy
}

// mostHealthy is how many pods a budget covers when all is well. Counting pods would come up short
// between an eviction and its replacement.
func (c *Census) mostHealthy(owners []evidence.Ref, covered []*evidence.Pod) (most int, known bool) {
	known = true
	for _, owner := range owners {
		if w, exists := c.workloads[owner]; exists && owner.Kind != "Job" {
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
