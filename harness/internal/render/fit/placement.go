package fit

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const required = "requiredDuringSchedulingIgnoredDuringExecution"

// ownLabels are those that each of kind's nodes has, but for its name.
var ownLabels = labels.Set{
	corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
	"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": runtime.GOARCH,
}

// reservedLabels cannot be set on a node without misleading Kubernetes. A workload is made to ask for a copy.
var reservedLabels = []string{
	corev1.LabelHostname, corev1.LabelArchStable, "beta.kubernetes.io/arch", object.ControlPlaneRole,
}

func copyOfLabel(key string) string { return "rehearse/" + strings.ReplaceAll(key, "/", ".") }

// placement is a label selector for the nodes that a workload may run on.
type placement string

func (p placement) String() string { return "a node with the labels {" + string(p) + "}" }

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpExists: selection.Exists, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// nodeSelectors gives the ways in which a pod can be placed. Any one will do.
func nodeSelectors(pod corev1.PodSpec) (selectors []labels.Selector) {
	always := labels.Merge(pod.NodeSelector, nil)
	if pod.NodeName != "" {
		always[corev1.LabelHostname] = pod.NodeName
	}
	base := labels.SelectorFromSet(always)
	affinity := cmp.Or(cmp.Or(pod.Affinity, &corev1.Affinity{}).NodeAffinity, &corev1.NodeAffinity{})
	terms := cmp.Or(affinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{}).NodeSelectorTerms
	for _, term := range terms {
		selector := base
		for _, e := range term.MatchExpressions {
			// The API server refuses one that is invalid.
			if requirement, err := labels.NewRequirement(e.Key, operators[e.Operator], e.Values); err == nil {
				selector = selector.Add(*requirement)
			}
		}
		selectors = append(selectors, selector)
	}
	if selectors == nil {
		return []labels.Selector{base}
	}
	return selectors
}

// placementOf is empty for a workload that fits on kind's nodes as they are, and for one that is for Windows.
func placementOf(o object.Object) []placement {
	pod := readPod(o)
	tolerates, selectors := object.ToleratesControlPlane(pod), nodeSelectors(pod)
	for _, selector := range selectors {
		system, _ := selector.RequiresExactMatch(corev1.LabelOSStable)
		onControlPlane := tolerates && selector.Matches(labels.Merge(ownLabels, labels.Set{object.ControlPlaneRole: ""}))
		if selector.Matches(ownLabels) || onControlPlane || system == "windows" {
			return nil
		}
	}
	return []placement{placement(selectors[0].String())}
}

// requirements gives what a placement asks for, with a copy in the place of each reserved label.
func (p placement) requirements() (all labels.Requirements) {
	written, _ := labels.ParseToRequirements(string(p)) // it was made from requirements
	for _, r := range written {
		if slices.Contains(reservedLabels, r.Key()) {
			copied, _ := labels.NewRequirement(copyOfLabel(r.Key()), r.Operator(), r.ValuesUnsorted())
			r = *copied
		}
		all = append(all, r)
	}
	return all
}

// askForCopies makes a workload ask for the copies of the reserved labels.
func askForCopies(o object.Object) {
	spec := podSpec(o)
	if name, _ := spec["nodeName"].(string); name != "" {
		set(spec, name, "nodeSelector", corev1.LabelHostname)
		delete(spec, "nodeName")
	}
	selector := object.MapAt(spec, "nodeSelector")
	for _, key := range reservedLabels {
		if value, has := selector[key]; has {
			selector[copyOfLabel(key)] = value
			delete(selector, key)
		}
	}
	for _, term := range object.Maps(spec, "affinity", "nodeAffinity", required, "nodeSelectorTerms") {
		for _, expression := range object.Maps(term, "matchExpressions") {
			if key, _ := expression["key"].(string); slices.Contains(reservedLabels, key) {
				expression["key"] = copyOfLabel(key)
			}
		}
	}
}

// labelsFor gives a node's labels with those added that some requirements ask for. Where these allow several values,
// it takes the nth.
func labelsFor(has labels.Set, requirements labels.Requirements, nth int) labels.Set {
	with := labels.Merge(has, nil)
	for _, r := range requirements {
		if with.Has(r.Key()) || r.Matches(labels.Merge(ownLabels, with)) || ownLabels.Has(r.Key()) {
			continue
		}
		values := slices.Sorted(maps.Keys(r.Values()))
		switch r.Operator() {
		case selection.Exists:
			with[r.Key()] = "true"
		case selection.GreaterThan:
			bound, _ := strconv.Atoi(values[0]) // the requirement has checked it
			with[r.Key()] = strconv.Itoa(bound + 1)
		case selection.LessThan:
			with[r.Key()] = "0"
		default:
			with[r.Key()] = values[nth%len(values)]
		}
	}
	return with
}

// antiAffinity gives a workload's required terms.
func antiAffinity(o object.Object) []corev1.PodAffinityTerm {
	affinity := cmp.Or(cmp.Or(readPod(o).Affinity, &corev1.Affinity{}).PodAntiAffinity, &corev1.PodAntiAffinity{})
	return affinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// nodesNeeded counts the nodes that a workload needs for its pods, for those that it avoids, and for a rollout.
func nodesNeeded(o Object, all []Object) int {
	if o.GetKind() == "DaemonSet" || replicas(o.Object) == 0 {
		return 1
	}
	pod, others, apart := readPod(o.Object), 0, false
	isOnNode := func(p corev1.ContainerPort) bool { return p.HostPort > 0 || pod.HostNetwork }
	for _, c := range pod.Containers {
		apart = apart || slices.ContainsFunc(c.Ports, isOnNode)
	}
	terms := antiAffinity(o.Object)
	for _, other := range all {
		avoids := func(term corev1.PodAffinityTerm) bool {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			podLabels := decode[metav1.ObjectMeta](object.MapAt(podTemplate(other.Object), "metadata")).Labels
			return err == nil && object.IsWorkload(other.Object) && selector.Matches(labels.Set(podLabels))
		}
		switch {
		case other.GetNamespace() != o.GetNamespace() || !slices.ContainsFunc(terms, avoids):
		case other.Object == o.Object:
			apart = true
		default:
			others = 1
		}
	}
	count := 1
	if apart {
		count = replicas(o.Object)
	}
	if apart && startsBeforeItStops(o.Object) {
		count++
	}
	for _, spread := range pod.TopologySpreadConstraints {
		count = max(count, int(*cmp.Or(spread.MinDomains, new(int32))))
	}
	return count + others
}

// startsBeforeItStops reports whether a rollout must place a new pod before it may remove an old one.
func startsBeforeItStops(o object.Object) bool {
	written := o.Field("spec.strategy.rollingUpdate.maxUnavailable")
	limit := intstr.FromString("25%")
	switch written := written.(type) {
	case string:
		limit = intstr.FromString(written)
	case int64:
		limit = intstr.Parse(strconv.FormatInt(written, 10))
	}
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(&limit, replicas(o), false)
	return o.GetKind() == "Deployment" && o.Text("spec.strategy.type") != "Recreate" && unavailable == 0
}

// topology is a label that parts the nodes into zones or the like.
type topology string

func (t topology) String() string { return "nodes with the label " + string(t) }

// topologiesOf gives those without which a workload's pods are not placed.
func topologiesOf(o object.Object) (topologies []topology) {
	spec := podSpec(o)
	terms := object.Maps(spec, "affinity", "podAffinity", required)
	for _, term := range slices.Concat(terms, strictSpreads(o)) {
		if key, _ := term["topologyKey"].(string); key != "" && key != corev1.LabelHostname && !ownLabels.Has(key) {
			topologies = append(topologies, topology(key))
		}
	}
	return topologies
}

// strictSpreads gives the constraints that keep a pod from being placed, in place.
func strictSpreads(o object.Object) []map[string]any {
	return slices.DeleteFunc(object.Maps(podSpec(o), "topologySpreadConstraints"), func(spread map[string]any) bool {
		return spread["whenUnsatisfiable"] != string(corev1.DoNotSchedule)
	})
}
