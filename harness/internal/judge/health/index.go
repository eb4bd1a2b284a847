package health

import "github.com/kube-rehearse/rehearse/harness/internal/model/evidence"

// Index makes a question about one pod cost the same in a cluster of any size.
type Index struct {
	Workloads map[evidence.Ref]evidence.Workload
	Budgets   map[evidence.Ref]evidence.Budget
	// Pods holds those of each workload, and those that each budget covers.
	Pods  map[evidence.Ref][]*evidence.Pod
	ByUID map[string]*evidence.Pod
	// AnyTerminating is true if some pod is terminating.
	AnyTerminating bool
}

// NewIndex points at the state's pods, which must not change afterwards.
func NewIndex(state evidence.State) *Index {
	x := &Index{
		Workloads: map[evidence.Ref]evidence.Workload{},
		Budgets:   map[evidence.Ref]evidence.Budget{},
		Pods:      map[evidence.Ref][]*evidence.Pod{},
		ByUID:     map[string]*evidence.Pod{},
	}
	for _, w := range state.Workloads {
		x.Workloads[w.Ref] = w
	}
	for _, b := range state.Budgets {
		x.Budgets[b.Ref] = b
	}
	for i := range state.Pods {
		pod := &state.Pods[i]
		for _, ref := range append(pod.BudgetRefs(), pod.Workload) {
			x.Pods[ref] = append(x.Pods[ref], pod)
		}
		x.ByUID[pod.UID] = pod
		x.AnyTerminating = x.AnyTerminating || !pod.Terminating.IsZero()
	}
	return x
}

// IsLive reports whether the pod with this UID exists, and ought to be Ready.
func (x *Index) IsLive(uid string) bool { return x.ByUID[uid] != nil && x.ByUID[uid].Live() }

// WorkloadRemoved reports whether a pod's whole workload is gone.
func (x *Index) WorkloadRemoved(pod evidence.Caller) bool {
	_, exists := x.Workloads[pod.Workload]
	return pod.Workload.IsLongRunning() && !exists
}
