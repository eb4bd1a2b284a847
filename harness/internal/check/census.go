package check

import (
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// Census indexes a state, so that a question about one pod costs the same in a cluster of any size.
type Census struct {
	At        time.Time
	workloads map[evidence.Ref]evidence.Workload
	budgets   map[evidence.Ref]evidence.Budget
	// pods holds those of each workload, and those that each budget covers.
	pods map[evidence.Ref][]*evidence.Pod
	// leaving: some pod is terminating.
	leaving bool
}

// NewCensus points at the state's pods, which must not change afterwards.
func NewCensus(state evidence.State) *Census {
	c := &Census{At: state.At, workloads: map[evidence.Ref]evidence.Workload{}, budgets: map[evidence.Ref]evidence.Budget{}, pods: map[evidence.Ref][]*evidence.Pod{}}
	for _, w := range state.Workloads {
		c.workloads[w.Ref] = w
	}
	for _, b := range state.Budgets {
		c.budgets[b.Ref] = b
	}
	for i := range state.Pods {
		pod := &state.Pods[i]
		for _, ref := range append(budgetsOf(*pod), pod.Workload) {
			c.pods[ref] = append(c.pods[ref], pod)
		}
		c.leaving = c.leaving || !pod.Terminating.IsZero()
	}
	return c
}

func budgetsOf(pod evidence.Pod) (refs []evidence.Ref) {
	for _, name := range pod.Budgets {
		refs = append(refs, evidence.Ref{Kind: "PodDisruptionBudget", Namespace: pod.Namespace, Name: name})
	}
	return refs
}

// removed tells a pod whose whole workload is gone by the step's end. A binding that moves to another
// namespace leaves the old pods before they stop, in any order of applying the objects.
func (c *Census) removed(pod evidence.Caller) bool {
	_, exists := c.workloads[pod.Workload]
	return IsLongRunning(pod.Workload) && !exists
}

func (l *ledger) census(o *evidence.Observation) *Census {
	if l.censuses[o] == nil {
		l.censuses[o] = NewCensus(o.State)
	}
	return l.censuses[o]
}
