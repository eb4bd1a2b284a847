package fakecluster

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (c *Cluster) evict(r Request) (any, error) {
	var eviction policyv1.Eviction
	pod, err := c.find(r)
	err = cmp.Or(c.admit(r), err, decodeInto(r.Body, &eviction))
	if err == nil {
		err = c.checkBudgets(pod.(*corev1.Pod))
	}
	if err == nil && r.query("dryRun") == "" {
		c.delete(pod, *cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{}))
	}
	return success, err
}

func (c *Cluster) checkBudgets(pod *corev1.Pod) error {
	budgets := slices.DeleteFunc(all[policyv1.PodDisruptionBudget](c), func(b *policyv1.PodDisruptionBudget) bool {
		return b.Namespace != pod.Namespace || !selects(b.Spec.Selector, pod)
	})
	if len(budgets) == 0 || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return nil
	}
	if len(budgets) > 1 {
		const message = "This pod has more than one PodDisruptionBudget, " +
			"which the eviction subresource does not support."
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: message,
		}}
	}
	budget, status := budgets[0], c.budgetStatus(budgets[0])
	policy := budget.Spec.UnhealthyPodEvictionPolicy
	allowsUnready := policy != nil && *policy == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	if status.DisruptionsAllowed > 0 || !ready(pod) && allowsUnready {
		return nil
	}
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	addCause(err, policyv1.DisruptionBudgetCause, fmt.Sprintf(
		"The disruption budget %s needs %d healthy pods and has %d currently",
		budget.Name, status.DesiredHealthy, status.CurrentHealthy))
	return err
}

func addCause(err *apierrors.StatusError, kind metav1.CauseType, message string) {
	details := err.ErrStatus.Details
	details.Causes = append(details.Causes, metav1.StatusCause{Type: kind, Message: message})
}

func selects(selector *metav1.LabelSelector, pod *corev1.Pod) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(pod.Labels))
}

func (c *Cluster) budgetStatus(budget *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation}
	counted := map[types.UID]bool{}
	for _, pod := range all[corev1.Pod](c) {
		if pod.Namespace != budget.Namespace || !selects(budget.Spec.Selector, pod) {
			continue
		}
		if ready(pod) {
			status.CurrentHealthy++
		}
		owner, replicas := c.scaleOf(pod)
		if !counted[owner] {
			counted[owner] = true
			status.ExpectedPods += replicas
		}
	}
	if budget.Spec.MaxUnavailable != nil {
		unavailable := scaled(budget.Spec.MaxUnavailable, status.ExpectedPods, true)
		status.DesiredHealthy = max(0, status.ExpectedPods-unavailable)
	} else {
		status.DesiredHealthy = scaled(budget.Spec.MinAvailable, status.ExpectedPods, true)
	}
	status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	return status
}

// scaled takes no value for 0.
func scaled(value *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), roundUp)
	return int32(n)
}
