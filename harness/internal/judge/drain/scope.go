package drain

import (
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// CoreDNS is kind's.
var CoreDNS = evidence.Ref{Kind: "Deployment", Namespace: "kube-system", Name: "coredns"}

var kindWorkloads = []evidence.Ref{
	CoreDNS,
	{Kind: "Deployment", Namespace: "local-path-storage", Name: "local-path-provisioner"},
}

// Change is what a step did that a trial drain could bring out.
type Change struct {
	// Any is true if the step changed a workload, a budget, a webhook or Kubernetes.
	Any bool
	// Network is true if the step changed Kubernetes, one of kind's own workloads,
	// or a DaemonSet on the nodes' network, as a CNI is.
	Network bool
}

// Compare finds the change between the samples around a step.
func Compare(before, after evidence.State) Change {
	var change Change
	old, now := revisions(before), revisions(after)
	for _, w := range slices.Concat(before.Workloads, after.Workloads) {
		carriesNetwork := w.Kind == "DaemonSet" && w.HostNetwork || slices.Contains(kindWorkloads, w.Ref)
		change.Network = change.Network || carriesNetwork && old[w.Ref] != now[w.Ref]
	}
	change.Network = change.Network || before.Version != after.Version
	change.Any = change.Network || !maps.Equal(old, now) || !maps.Equal(before.Webhooks, after.Webhooks)
	return change
}

func revisions(state evidence.State) map[evidence.Ref]string {
	all := map[evidence.Ref]string{}
	for _, w := range state.Workloads {
		if w.Kind != "Job" { // they come and go by themselves
			all[w.Ref] = w.Revision
		}
	}
	for _, b := range state.Budgets {
		all[b.Ref] = b.Revision
	}
	return all
}

// Moves reports whether a trial evicts a pod, of those that kubectl drain would.
func (c Change) Moves(pod evidence.Pod) bool {
	// Nothing would bring back a bare pod or a finished one, and later steps may need it.
	if pod.Workload.Kind == "Pod" || pod.Phase == "Succeeded" || pod.Phase == "Failed" {
		return false
	}
	return c.Network || len(pod.Budgets) > 0 || !slices.Contains(kindWorkloads, pod.Workload)
}
