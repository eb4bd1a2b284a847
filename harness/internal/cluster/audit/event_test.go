package audit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestTheSecondPermissionOfAnAllowedRequest(t *testing.T) {
	event := func(verb string, code int32, message string) *Event {
		return &Event{auditv1.Event{
			Verb: verb, User: authenticationv1.UserInfo{Username: "app"}, Annotations: map[string]string{"authorization.k8s.io/decision": "allow"},
			ObjectRef:      &auditv1.ObjectReference{Resource: "leases", Namespace: "shop", Name: "x"},
			ResponseStatus: &metav1.Status{Code: code, Message: `leases "x" is forbidden: ` + message}, RequestReceivedTimestamp: metav1.NewMicroTime(time.Unix(int64(1000-code), 0)),
		}}
	}
	create := rbac.Call{Subject: "app", Verb: "create", Resource: "leases", Namespace: "shop"}
	for message, want := range map[string]rbac.Call{
		"": create,
		`RBAC: role.rbac.authorization.k8s.io "r" not found`:                                 create,
		`User "app" cannot create resource "leases" in API group "" in the namespace "shop"`: create,
		`user not permitted to approve requests with signerName "a/b"`:                       {Subject: "app", Verb: "approve", Group: "certificates.k8s.io", Resource: "signers", Name: "a/b"},
		"exceeded quota: q": {},
		"unable to create new content in namespace shop because it is being terminated": {},
	} {
		for _, verb := range []string{"patch", "update"} {
			got, _ := event(verb, 403, message).Refusal()
			assert.Equal(t, want, got.Call, message)
		}
	}

	denials := NewDenials()
	denials.Add(event("patch", 403, ""))
	denials.Add(event("patch", 200, ""))
	assert.False(t, denials.List()[0].AllowedLater, "someone else created it")
	denials.Add(event("patch", 201, ""))
	assert.True(t, denials.List()[0].AllowedLater)

	uses := Uses{}
	uses.Add(event("patch", 200, ""))
	assert.NotContains(t, uses, create)
	uses.Add(event("patch", 201, ""))
	assert.Contains(t, uses, create)
}

func TestEachCRDIsANewActivityAndOtherObjectsAreNot(t *testing.T) {
	for resource, want := range map[string]int64{"customresourcedefinitions": 1, "configmaps": 0} {
		activity := NewActivity("harness")
		for i, name := range []string{"a", "b", "a"} {
			activity.Add(&Event{auditv1.Event{Verb: "get", ObjectRef: &auditv1.ObjectReference{Resource: resource, Name: name}}}, time.Unix(int64(i), 0))
		}
		assert.Equal(t, want, activity.LastNew.Unix(), resource)
	}
}

func TestWhatKubernetesDoesOnATimerIsNoNewActivity(t *testing.T) {
	isNew := func(user, verb, namespace string) bool {
		e := &Event{auditv1.Event{Verb: verb, ObjectRef: &auditv1.ObjectReference{Resource: "leases", Namespace: namespace}}}
		e.User.Username = user
		activity := NewActivity("harness")
		activity.Add(e, time.Unix(1, 0))
		return !activity.LastNew.IsZero()
	}
	assert.False(t, isNew("system:kube-controller-manager", "watch", ""))
	assert.True(t, isNew("system:kube-controller-manager", "create", ""))
	assert.False(t, isNew("system:node:worker", "update", "kube-node-lease"))
	assert.True(t, isNew("system:node:worker", "update", "shop"))
	assert.True(t, isNew("system:serviceaccount:shop:app", "watch", "kube-node-lease"))
}
