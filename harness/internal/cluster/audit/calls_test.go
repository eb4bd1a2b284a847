package audit

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func podCallEvent(verb, version, name string, code int32) *Event {
	return &Event{auditv1.Event{
		AuditID: "id", Verb: verb, Stage: auditv1.StageResponseComplete, ResponseStatus: &metav1.Status{Code: code},
		ObjectRef: &auditv1.ObjectReference{APIGroup: "shop.test", APIVersion: version, Resource: "items", Name: name},
		User: authenticationv1.UserInfo{
			Username: "system:serviceaccount:shop:app",
			Extra:    map[string]authenticationv1.ExtraValue{"authentication.kubernetes.io/pod-uid": {"pod"}},
		},
	}}
}

func callsAfter(events ...*Event) *evidence.Calls {
	calls := NewCalls()
	for _, e := range events {
		calls.Add(e)
	}
	return calls.List(func(string) bool { return true })
}

func TestWhichCallsAreFailing(t *testing.T) {
	call := podCallEvent
	dryRun, denied := call("update", "v1", "a", 422), call("list", "v1", "", 403)
	dryRun.RequestURI, denied.Annotations = "/?dryRun=All", map[string]string{"authorization.k8s.io/decision": "forbid"}
	for name, c := range map[string]struct {
		events  []*Event
		failing int
	}{
		"a list gets 404":                  {[]*Event{call("list", "v1", "", 404)}, 1},
		"then another version serves it":   {[]*Event{call("list", "v1", "", 404), call("list", "v2", "", 200)}, 0},
		"one object is not found":          {[]*Event{call("get", "v1", "a", 404)}, 0},
		"ordinary answers":                 {[]*Event{call("update", "v1", "a", 409), call("list", "v1", "", 410), call("list", "v1", "", 429)}, 0},
		"another object's write succeeds":  {[]*Event{call("update", "v1", "a", 500), call("update", "v1", "b", 200)}, 1},
		"the object that failed has gone":  {[]*Event{call("update", "v1", "a", 500), call("update", "v1", "a", 404)}, 0},
		"a dry run, and a refusal by RBAC": {[]*Event{dryRun, denied}, 0},
	} {
		assert.Len(t, callsAfter(c.events...).Failing, c.failing, name)
	}
}

func TestAWatchCountsWhileItIsOpen(t *testing.T) {
	opened, closed := podCallEvent("watch", "v1", "", 200), podCallEvent("watch", "v1", "", 200)
	opened.Stage = auditv1.StageResponseStarted
	assert.Equal(t, 1, callsAfter(opened).Reads[0].Watches)
	assert.Zero(t, callsAfter(opened, closed).Reads[0].Watches)
}

func TestAccessReviews(t *testing.T) {
	review := func(resource, user, subresource string, allowed bool) *Event {
		e := podCallEvent("create", "v1", "", 201)
		e.ObjectRef = &auditv1.ObjectReference{APIGroup: "authorization.k8s.io", Resource: resource}
		e.RequestReceivedTimestamp = metav1.NewMicroTime(time.Unix(100, 0))
		e.ResponseObject = &runtime.Unknown{Raw: fmt.Appendf(nil, `{"status": {"allowed": %t}, "spec": {"user": %q,
			"resourceAttributes": {"verb": "get", "resource": "nodes", "subresource": %q}}}`, allowed, user, subresource)}
		return e
	}
	const delegated, scraper = "subjectaccessreviews", "system:serviceaccount:shop:scraper"
	for want, events := range map[string][]*Event{
		"":                                   {review(delegated, scraper, "metrics", true), review(delegated, "alice", "metrics", false)},
		"delegated shop/scraper":             {review(delegated, scraper, "metrics", false), review(delegated, scraper, "proxy", true)},
		"delegated shop/scraper, but healed": {review(delegated, scraper, "pods", false), review(delegated, scraper, "proxy", true)},
		"self-review shop/app":               {review("selfsubjectaccessreviews", "", "metrics", false)},
	} {
		denials, got := NewDenials(), ""
		for _, e := range events {
			denials.Add(e)
		}
		for _, d := range denials.List() {
			got += d.Cause() + " " + rbac.Short(d.Subject)
			if d.Healed() {
				got += ", but healed"
			}
		}
		assert.Equal(t, want, got)
	}
}
