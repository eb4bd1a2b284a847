package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// mostWorkers is how many a cluster grows to. Each costs time, and memory.
const mostWorkers = 4

// node is one that runs workloads.
type node struct {
	// given are the labels that the user set, and added those that workloads need.
	given, added labels.Set
	// promised is what the workloads that were placed on it ask for. No later label may undo that.
	promised labels.Requirements
}

// take adds the labels that some requirements ask for, and reports whether the node can meet them.
func (n *node) take(requirements labels.Requirements, nth int) bool {
	with := labelsFor(labels.Merge(n.given, n.added), requirements, nth)
	promised := slices.Concat(n.promised, requirements)
	if !labels.NewSelector().Add(promised...).Matches(labels.Merge(ownLabels, with)) {
		return false
	}
	n.added, n.promised = with, promised
	return true
}

// nodePlan is the nodes while workloads are placed on them.
type nodePlan struct {
	nodes []*node
	most  int
}

// place finds or adds some nodes that meet the requirements, and gives how many it could.
func (p *nodePlan) place(requirements labels.Requirements, wanted int) (found int) {
	for _, n := range p.nodes {
		if found < wanted && n.take(requirements, found) {
			found++
		}
	}
	// Too few would be of no use.
	for found < wanted && len(p.nodes)+wanted-found <= p.most {
		added := &node{}
		if !added.take(requirements, found) {
			break
		}
		p.nodes, found = append(p.nodes, added), found+1
	}
	return found
}

// fitNodes labels and adds nodes until each workload can be placed. Only past that are the workloads edited.
func (f *Fit) fitNodes() {
	plan := f.ownNodes()
	had := len(plan.nodes)
	workloads := slices.DeleteFunc(f.fitted(f.stack.Start), func(o Object) bool { return !object.IsWorkload(o.Object) })
	// One that fits as it is may have a term that a new label would break.
	for _, o := range workloads {
		for _, selector := range nodeSelectors(readPod(o.Object)) {
			if selector.Matches(ownLabels) && o.GetKind() != "DaemonSet" {
				plan.place(withoutReserved(selector), 1)
				break
			}
		}
	}
	for _, p := range needed(f, f.lackingPlacement(plan)) {
		f.fitPlacement(plan, p)
	}
	for _, o := range workloads {
		f.keepApart(plan, o, nodesNeeded(o, workloads))
	}
	for _, t := range needed(f, topologiesOf) {
		for i, n := range plan.nodes {
			n.added = labels.Merge(labels.Set{string(t): fmt.Sprint("stand-in-", i+1)}, labels.Merge(n.given, n.added))
		}
		f.adapt(t.String(), "a value for each node")
	}
	f.ignoreControlPlaneInSpreads(workloads)
	for i, n := range plan.nodes {
		f.Labels = append(f.Labels, n.added)
		if i >= had {
			worker := v1alpha4.Node{Role: v1alpha4.WorkerRole, Image: f.Cluster.Image.Ref}
			f.Cluster.Kind.Nodes = append(f.Cluster.Kind.Nodes, worker)
		}
	}
}

// ownNodes gives the workers, or the control planes of a cluster that has none.
func (f *Fit) ownNodes() *nodePlan {
	plan := &nodePlan{}
	for _, n := range f.Cluster.Kind.Nodes {
		if n.Role == v1alpha4.WorkerRole || f.Cluster.Workers() == 0 {
			plan.nodes = append(plan.nodes, &node{given: n.Labels})
		}
	}
	if plan.most = len(plan.nodes); f.stack.MayAddNodes {
		plan.most = mostWorkers
	}
	return plan
}

// lackingPlacement is placementOf, less those that the user's own labels meet.
func (f *Fit) lackingPlacement(plan *nodePlan) func(object.Object) []placement {
	return func(o object.Object) []placement {
		for _, selector := range nodeSelectors(readPod(o)) {
			meets := func(n *node) bool { return selector.Matches(labels.Merge(ownLabels, n.given)) }
			if slices.ContainsFunc(plan.nodes, meets) {
				return nil
			}
		}
		return placementOf(o)
	}
}

func withoutReserved(selector labels.Selector) labels.Requirements {
	requirements, _ := selector.Requirements()
	return slices.DeleteFunc(slices.Clone(requirements), func(r labels.Requirement) bool {
		return slices.Contains(reservedLabels, r.Key())
	})
}

func (f *Fit) fitPlacement(plan *nodePlan, p placement) {
	if plan.place(p.requirements(), 1) == 1 {
		f.adapt(p.String(), "a node that says so")
		f.edits = append(f.edits, func(o object.Object) {
			if placementOf(o) != nil {
				askForCopies(o)
			}
		})
		return
	}
	f.adapt(p.String(), "any node, as the cluster has too few for each to have its own")
	// It goes first, while the workload still asks for what was written.
	f.edits = slices.Insert(f.edits, 0, func(o object.Object) {
		if slices.Contains(placementOf(o), p) {
			delete(podSpec(o), "nodeName")
			delete(podSpec(o), "nodeSelector")
			delete(object.MapAt(podSpec(o), "affinity"), "nodeAffinity")
		}
	})
}

// keepApart gives a workload as many nodes as it needs, or else lets its pods share them.
func (f *Fit) keepApart(plan *nodePlan, o Object, wanted int) {
	if wanted <= 1 {
		return
	}
	var requirements labels.Requirements
	for _, p := range placementOf(o.Object) {
		requirements = p.requirements()
	}
	needs, had := fmt.Sprintf("%d nodes for %s", wanted, o), len(plan.nodes)
	switch found := plan.place(requirements, wanted); {
	case found == wanted && len(plan.nodes) > had:
		f.adapt(needs, "more nodes")
	// Nodes that the user chose may be few on purpose, as in the real cluster.
	case found < wanted && antiAffinity(o.Object) != nil && f.stack.MayAddNodes:
		f.adapt(needs, "pods that may share a node")
		f.edits = append(f.edits, func(edited object.Object) {
			if edited.Key() == o.Key() {
				delete(object.MapAt(podSpec(edited), "affinity", "podAntiAffinity"), required)
			}
		})
	}
}

// ignoreControlPlaneInSpreads keeps a tainted control plane from counting as a node that has too few pods.
func (f *Fit) ignoreControlPlaneInSpreads(workloads []Object) {
	overNodes := func(o object.Object) []map[string]any {
		return slices.DeleteFunc(strictSpreads(o), func(spread map[string]any) bool {
			return spread["topologyKey"] != corev1.LabelHostname || spread["nodeTaintsPolicy"] != nil
		})
	}
	if !slices.ContainsFunc(workloads, func(o Object) bool { return len(overNodes(o.Object)) > 0 }) {
		return
	}
	f.adapt("pods that are spread evenly over all nodes", "a spread that leaves out the control plane")
	f.edits = append(f.edits, func(o object.Object) {
		for _, spread := range overNodes(o) {
			spread["nodeTaintsPolicy"] = string(corev1.NodeInclusionPolicyHonor)
		}
	})
}
