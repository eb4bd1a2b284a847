package collect

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// ReadState reads what the checks need of a cluster.
func ReadState(ctx context.Context, client kubernetes.Interface, named []evidence.Availability) (evidence.State, error) {
	r := &reader{client: client}
	state := evidence.State{At: time.Now(), Version: getJSON[version.Info](ctx, r, "/version").GitVersion}
	for _, node := range list(ctx, r, client.CoreV1().Nodes().List, everything).Items {
		state.Nodes = append(state.Nodes, nodeState(node))
	}
	state.Workloads = r.workloads(ctx)
	pods := list(ctx, r, client.CoreV1().Pods("").List, everything).Items
	for i := range pods {
		state.Pods = append(state.Pods, podState(&pods[i]))
	}
	index := indexPods(pods)
	for _, budget := range list(ctx, r, client.PolicyV1().PodDisruptionBudgets("").List, everything).Items {
		state.Budgets = append(state.Budgets, budgetState(budget))
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil {
			for _, i := range index.matching(budget.Namespace, selector) {
				state.Pods[i].Budgets = append(state.Pods[i].Budgets, budget.Name)
			}
		}
	}
	state.Endpoints, state.Webhooks = r.endpoints(ctx, named, index)
	r.explain(ctx, &state, pods)
	return state, r.err
}

func nodeState(node corev1.Node) evidence.Node {
	n := evidence.Node{Name: node.Name, Kubelet: node.Status.NodeInfo.KubeletVersion, Cordoned: node.Spec.Unschedulable}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			n.Ready, n.Message = c.Status == corev1.ConditionTrue, evidence.UnscrubbedText(c.Message)
		}
	}
	var taints []string
	for _, taint := range node.Spec.Taints {
		// This one outlasts the condition by a few seconds, and keeps pods off the node until it goes.
		n.Ready = n.Ready && taint.Key != corev1.TaintNodeNotReady
		if taint.Key != corev1.TaintNodeUnschedulable {
			taints = append(taints, taint.ToString())
		}
	}
	n.Placement = digest(append(taints, labels.Set(node.Labels).String()))
	return n
}

// podIndex finds the pods that a selector matches without trying every pod against every selector.
type podIndex struct {
	pods    []corev1.Pod
	byLabel map[[3]string][]int
}

func indexPods(pods []corev1.Pod) podIndex {
	index := podIndex{pods, map[[3]string][]int{}}
	for i, pod := range pods {
		index.byLabel[[3]string{pod.Namespace}] = append(index.byLabel[[3]string{pod.Namespace}], i)
		for key, value := range pod.Labels {
			label := [3]string{pod.Namespace, key, value}
			index.byLabel[label] = append(index.byLabel[label], i)
		}
	}
	return index
}

func (x podIndex) matching(namespace string, selector labels.Selector) []int {
	candidates := x.byLabel[[3]string{namespace}]
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		value, exact := selector.RequiresExactMatch(r.Key())
		if labelled := x.byLabel[[3]string{namespace, r.Key(), value}]; exact && len(labelled) < len(candidates) {
			candidates = labelled
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool {
		return !selector.Matches(labels.Set(x.pods[i].Labels))
	})
}

func budgetState(b policyv1.PodDisruptionBudget) evidence.Budget {
	state := evidence.Budget{
		Ref:      evidence.Ref{Kind: "PodDisruptionBudget", Namespace: b.Namespace, Name: b.Name},
		Revision: revision(b.ObjectMeta), Observed: b.Status.ObservedGeneration >= b.Generation,
		DesiredHealthy: int(b.Status.DesiredHealthy), CurrentHealthy: int(b.Status.CurrentHealthy),
		Allowed: int(b.Status.DisruptionsAllowed),
	}
	if len(b.OwnerReferences) > 0 {
		state.Owner = evidence.Ref{Kind: b.OwnerReferences[0].Kind, Namespace: b.Namespace, Name: b.OwnerReferences[0].Name}
	}
	c := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
	if c != nil && c.Reason == policyv1.SyncFailedReason {
		state.SyncFailed = evidence.UnscrubbedText(c.Message)
	}
	return state
}
