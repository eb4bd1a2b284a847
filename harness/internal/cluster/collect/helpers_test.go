package collect

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestAPodIsPullingUntilTheLastEventSaysOtherwise(t *testing.T) {
	event := func(reason, container string, second int64) corev1.Event {
		return corev1.Event{
			Reason: reason, LastTimestamp: metav1.NewTime(time.Unix(second, 0)),
			InvolvedObject: corev1.ObjectReference{UID: "pod", FieldPath: "spec.containers{" + container + "}"},
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "pod"}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}},
		{Name: "running", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
	}
	pulling := event("Pulling", "main", 2)
	for name, c := range map[string]struct {
		events []corev1.Event
		want   bool
	}{
		"no event":                   {nil, false},
		"pulling":                    {[]corev1.Event{pulling}, true},
		"pulled":                     {[]corev1.Event{pulling, event("Pulled", "main", 3)}, false},
		"pulled in the same second":  {[]corev1.Event{pulling, event("Pulled", "main", 2)}, false},
		"the same, listed backwards": {[]corev1.Event{event("Pulled", "main", 2), pulling}, false},
		"failed":                     {[]corev1.Event{pulling, event("Failed", "main", 3)}, false},
		"trying again":               {[]corev1.Event{pulling, event("Failed", "main", 1)}, true},
		"another container's pulled": {[]corev1.Event{pulling, event("Pulled", "running", 3)}, true},
		"the container runs already": {[]corev1.Event{event("Pulling", "running", 2)}, false},
	} {
		_, pulls := latestEvents(c.events)
		_, got := pulls.of(pod)
		assert.Equal(t, c.want, got, name)
	}
}

func TestAppendSampleKeepsBothEndsOfAStretch(t *testing.T) {
	var samples []string
	for _, next := range []string{"a1", "a2", "a3", "a4", "b5", "a6", "a7", "a8"} {
		samples = appendSample(samples, next, func(a, b string) bool { return a[0] == b[0] })
	}
	assert.Equal(t, []string{"a1", "a4", "b5", "a6", "a8"}, samples)
}

func TestPolicyAboutKeepsOnlyWhatCouldExplainAStandingDenial(t *testing.T) {
	binding := func(name, namespace string) rbac.Object {
		return rbac.Object{
			Name:     rbac.Name{Kind: rbac.ClusterRoleBinding, Name: name},
			RoleRef:  rbacv1.RoleRef{Kind: rbac.ClusterRole, Name: name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
		}
	}
	role := func(name string) rbac.Object { return rbac.Object{Name: rbac.Name{Kind: rbac.ClusterRole, Name: name}} }
	account := rbac.Object{Name: rbac.Name{Kind: rbacv1.ServiceAccountKind, Namespace: "new", Name: "app"}}
	aggregated := role("app")
	aggregated.Aggregation = &rbacv1.AggregationRule{}
	policy := []rbac.Object{aggregated, role("other"), binding("app", "old"), binding("other", "new"), account}

	denial := evidence.Denial{Call: rbac.Call{Subject: rbac.ServiceAccount("new", "app")}}
	want := []rbac.Object{role("app"), binding("app", "old"), account}
	assert.ElementsMatch(t, want, policyAbout([]evidence.Denial{denial}, policy))
	denial.AllowedNow = true
	assert.Empty(t, policyAbout([]evidence.Denial{denial}, policy))
}

func TestAnswerOf(t *testing.T) {
	refused := apierrors.NewTooManyRequests("no.", 0)
	refused.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "DisruptionBudget", Message: "It needs 2."}}
	for name, c := range map[string]struct {
		err  error
		want evidence.Answer
	}{
		"a success": {nil, evidence.Answer{Code: 200}},
		"no answer": {errors.New("EOF"), evidence.Answer{Message: "EOF"}},
		"a wrapped refusal": {
			fmt.Errorf("evicting: %w", refused),
			evidence.Answer{Code: 429, Causes: []string{"DisruptionBudget"}, Message: "evicting: no. It needs 2."},
		},
		"a server error, whose cause is its message": {
			apierrors.NewInternalError(errors.New("etcd")),
			evidence.Answer{Code: 500, Message: "Internal error occurred: etcd"},
		},
	} {
		got := AnswerOf(c.err)
		assert.NotZero(t, got.At, name)
		got.At = time.Time{}
		assert.Equal(t, c.want, got, name)
	}
}
