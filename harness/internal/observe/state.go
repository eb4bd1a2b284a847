package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// reader makes a series of calls, and stops at the first that fails.
type reader struct {
	client kubernetes.Interface
	err    error
}

func list[L any](ctx context.Context, r *reader, call func(context.Context, metav1.ListOptions) (*L, error), options metav1.ListOptions) *L {
	if r.err == nil {
		var found *L
		if found, r.err = call(ctx, options); r.err == nil {
			return found
		}
	}
	return new(L)
}

func getJSON[T any](ctx context.Context, r *reader, path string) (value T) {
	var data []byte
	if r.err == nil {
		data, r.err = r.client.Discovery().RESTClient().Get().RequestURI(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	}
	if r.err == nil {
		r.err = json.Unmarshal(data, &value)
	}
	return value
}

var everything = metav1.ListOptions{}

// ReadState reads what the checks need of a cluster. services are timed besides its APIServices and webhooks.
func ReadState(ctx context.Context, client kubernetes.Interface, services []evidence.Ref) (evidence.State, error) {
	r := &reader{client: client}
	state := evidence.State{At: time.Now(), Version: getJSON[version.Info](ctx, r, "/version").GitVersion}
	for _, node := range list(ctx, r, client.CoreV1().Nodes().List, everything).Items {
		n := evidence.Node{Name: node.Name, Kubelet: node.Status.NodeInfo.KubeletVersion, Cordoned: node.Spec.Unschedulable}
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady {
				n.Ready, n.Message = c.Status == corev1.ConditionTrue, evidence.Quoted(c.Message)
			}
		}
		// The taint outlasts the condition by a few seconds, and keeps pods off the node until it goes.
		n.Ready = n.Ready && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		state.Nodes = append(state.Nodes, n)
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
	state.Endpoints = r.endpoints(ctx, services, index)
	r.explain(ctx, &state, pods)
	return state, r.err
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
			index.byLabel[[3]string{pod.Namespace, key, value}] = append(index.byLabel[[3]string{pod.Namespace, key, value}], i)
		}
	}
	return index
}

func (x podIndex) matching(namespace string, selector labels.Selector) []int {
	candidates := x.byLabel[[3]string{namespace}]
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact && len(x.byLabel[[3]string{namespace, r.Key(), value}]) < len(candidates) {
			candidates = x.byLabel[[3]string{namespace, r.Key(), value}]
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !selector.Matches(labels.Set(x.pods[i].Labels)) })
}

func budgetState(b policyv1.PodDisruptionBudget) evidence.Budget {
	state := evidence.Budget{
		Ref: evidence.Ref{Kind: "PodDisruptionBudget", Namespace: b.Namespace, Name: b.Name}, Observed: b.Status.ObservedGeneration >= b.Generation,
		DesiredHealthy: int(b.Status.DesiredHealthy), CurrentHealthy: int(b.Status.CurrentHealthy), Allowed: int(b.Status.DisruptionsAllowed),
	}
	if c := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		state.SyncFailed = evidence.Quoted(c.Message)
	}
	return state
}

// explain adds what only Events tell: why a controller creates no pod, and why a pod does not start or turn Ready.
func (r *reader) explain(ctx context.Context, state *evidence.State, pods []corev1.Pod) {
	unready := func(p evidence.Pod) bool { return p.Live() && !p.Ready }
	short := func(w evidence.Workload) bool { return min(w.Total, w.Updated) < w.Desired }
	if !slices.ContainsFunc(state.Pods, unready) && !slices.ContainsFunc(state.Workloads, short) {
		return
	}
	latest := map[evidence.Ref]corev1.Event{}
	for _, e := range list(ctx, r, r.client.CoreV1().Events("").List, everything).Items {
		about := evidence.Ref{Kind: e.InvolvedObject.Kind, Namespace: e.InvolvedObject.Namespace, Name: e.InvolvedObject.Name}
		// Times are to the second; of two in one, progress is the safer guess.
		if order := e.LastTimestamp.Compare(latest[about].LastTimestamp.Time); order > 0 || order == 0 && e.Type == corev1.EventTypeNormal && e.Reason != "SuccessfulDelete" {
			latest[about] = e
		}
	}
	for i, w := range state.Workloads {
		if e := latest[w.Ref]; short(w) && e.Reason == "FailedCreate" {
			state.Workloads[i].CannotCreate = cmp.Or(w.CannotCreate, evidence.Quoted(e.Message))
		}
	}
	for i, p := range state.Pods {
		if e := latest[p.Ref()]; unready(p) && e.Type == corev1.EventTypeWarning && e.InvolvedObject.UID == pods[i].UID {
			state.Pods[i].Message = cmp.Or(p.Message, evidence.Quoted(strings.TrimSpace(e.Message)))
			if e.Reason == "FailedMount" && p.Phase == string(corev1.PodPending) && r.stillMissing(ctx, p.Namespace, e.Message) {
				state.Pods[i].Reason = e.Reason
			}
		}
	}
}

var missingVolume = regexp.MustCompile(`(secret|configmap) "([a-z0-9.-]+)" not found`)

// stillMissing asks again, because the kubelet backs off for up to two minutes after a failed mount.
func (r *reader) stillMissing(ctx context.Context, namespace, message string) bool {
	m := missingVolume.FindStringSubmatch(message)
	return m != nil && apierrors.IsNotFound(r.client.CoreV1().RESTClient().Get().Namespace(namespace).Resource(m[1]+"s").Name(m[2]).Do(ctx).Error())
}
