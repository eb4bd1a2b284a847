package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// blockingBudgets finds the budgets that refuse every eviction, even when all their pods are healthy.
func blockingBudgets(c *change) {
	before := blocks(c.before)
	for _, r := range blocks(c.after) {
		existed := slices.ContainsFunc(before, func(old Risk) bool {
			return old.on.Key == r.on.Key && old.Cause == r.Cause && old.Status == r.Status
		})
		switch {
		case c.stage.Hops != nil: // every node is drained, whenever the budget came
		case existed:
			r.Status = finding.Preexisting
		case c.stage.Drain == scenario.DrainNever:
			r.Status = finding.Warning
		}
		c.report(r)
	}
}

// workload has the fewest and the most pods that it may have, which differ under an autoscaler.
type workload struct {
	*plan.Object
	podLabels    labels.Set
	fewest, most int
}

func blocks(s *plan.State) (risks []Risk) {
	workloads := workloadsOf(s)
	firstBudget := map[*plan.Object]*plan.Object{}
	for _, o := range s.OfKind("PodDisruptionBudget.policy") {
		var budget policyv1.PodDisruptionBudget
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Content(), &budget) // v1beta1 has the same fields
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		// In v1beta1 an empty selector matched no pod.
		if err != nil || budget.Spec.Selector == nil || selector.Empty() && o.GetAPIVersion() != "policy/v1" {
			continue
		}
		covered := slices.DeleteFunc(slices.Clone(workloads[o.Key.Namespace]), func(w workload) bool { return !selector.Matches(w.podLabels) })
		r := neverAllows(budget.Spec, covered)
		for _, w := range covered {
			other := firstBudget[w.Object]
			firstBudget[w.Object] = cmp.Or(other, o)
			if other != nil && w.most > 0 && !w.Is("DaemonSet.apps") {
				r = Risk{
					Cause: finding.OverlappingBudgets, Details: names([]*plan.Object{other, w.Object}),
					What: "covers the same pods as another budget, and the API server evicts no pod that has two",
				}
			}
		}
		if r.What != "" {
			r.Kind, r.on = finding.Undrainable, o
			risks = append(risks, r)
		}
	}
	return risks
}

func neverAllows(budget policyv1.PodDisruptionBudgetSpec, covered []workload) Risk {
	r := Risk{
		Cause: finding.NeverAllows, What: "can never allow an eviction, so its pods block every drain",
		Advice: "set maxUnavailable: 1, or add a replica", Details: []string{"minAvailable: " + budget.MinAvailable.String()},
	}
	if budget.MaxUnavailable != nil {
		r.Details = []string{"maxUnavailable: " + budget.MaxUnavailable.String()}
	}
	fewest, most, perNode := 0, 0, false
	for _, w := range covered {
		fewest, most, perNode = fewest+w.fewest, most+w.most, perNode || w.Is("DaemonSet.apps")
		if !w.Is("DaemonSet.apps") {
			r.Details = append(r.Details, fmt.Sprintf("%s has %s", w.Key.Ref, words.Plural(w.fewest, "replica")))
		}
	}
	const anyNumber = 1 << 20
	switch {
	case len(covered) == 0 && !allowsEviction(budget, anyNumber):
		r.Status, r.What = finding.Warning, "can never allow an eviction, though none of the rendered workloads has its pods"
	case most == 0: // a drain leaves a DaemonSet's pods alone
		return Risk{}
	case perNode && allowsEviction(budget, anyNumber), allowsEviction(budget, max(fewest, 1)):
		return Risk{}
	case allowsEviction(budget, most):
		r.Status, r.What = finding.Warning, "allows no eviction while its autoscaler is at the minimum"
	}
	return r
}

// allowsEviction rounds a percentage up, as the disruption controller does.
func allowsEviction(budget policyv1.PodDisruptionBudgetSpec, pods int) bool {
	if budget.MaxUnavailable != nil {
		may, err := intstr.GetScaledValueFromIntOrPercent(budget.MaxUnavailable, pods, true)
		return err != nil || may > 0
	}
	needs, err := intstr.GetScaledValueFromIntOrPercent(budget.MinAvailable, pods, true)
	return err != nil || needs < pods
}

// workloadsOf gives them by namespace.
func workloadsOf(s *plan.State) map[string][]workload {
	scaled := map[string]workload{}
	target := func(namespace, kind, name string) string { return strings.Join([]string{namespace, kind, name}, "/") }
	for _, o := range s.OfKind("HorizontalPodAutoscaler.autoscaling", "ScaledObject.keda.sh") {
		bounds := workload{fewest: o.Number("spec.minReplicas", 1), most: o.Number("spec.maxReplicas", 1)}
		if o.Is("ScaledObject.keda.sh") {
			bounds = workload{fewest: o.Number("spec.minReplicaCount", 0), most: o.Number("spec.maxReplicaCount", 100)}
		}
		kind := cmp.Or(o.Text("spec.scaleTargetRef.kind"), "Deployment")
		scaled[target(o.Key.Namespace, kind, o.Text("spec.scaleTargetRef.name"))] = bounds
	}
	all := map[string][]workload{}
	for _, o := range s.OfKind("Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps", "DaemonSet.apps") {
		w, isScaled := scaled[target(o.Key.Namespace, o.Key.Kind, o.Key.Name)]
		if !isScaled && !o.Is("DaemonSet.apps") {
			w.fewest = o.Number("spec.replicas", 1)
			w.most = w.fewest
		}
		w.Object = o
		w.podLabels, _, _ = unstructured.NestedNullCoercingStringMap(o.Content(), "spec", "template", "metadata", "labels")
		all[o.Key.Namespace] = append(all[o.Key.Namespace], w)
	}
	return all
}
