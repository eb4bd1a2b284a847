package audit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

func TestOnlyWatchesOpenAtAChangeOfRBACAreExposed(t *testing.T) {
	watches := NewWatches()
	log := func(verb, group, resource string, stage auditv1.Stage) {
		watches.Add(&Event{auditv1.Event{
			AuditID: types.UID(resource), Verb: verb, Stage: stage, ObjectRef: &auditv1.ObjectReference{APIGroup: group, Resource: resource},
			User:           authenticationv1.UserInfo{Extra: map[string]authenticationv1.ExtraValue{"authentication.kubernetes.io/pod-uid": {"pod"}}},
			ResponseStatus: &metav1.Status{Code: 200},
		}})
	}
	take := func(exists bool) map[string]bool {
		open := map[string]bool{}
		for _, w := range watches.Take(func(string) bool { return exists }) {
			open[w.Resource] = w.Open
		}
		return open
	}
	change := func() { log("patch", "rbac.authorization.k8s.io", "roles", auditv1.StageResponseComplete) }
	for _, resource := range []string{"before", "after", "never"} {
		log("watch", "", resource, auditv1.StageResponseStarted)
	}
	log("watch", "", "before", auditv1.StageResponseComplete)
	change()
	log("watch", "", "after", auditv1.StageResponseComplete)
	assert.Equal(t, map[string]bool{"after": false, "never": true}, take(true))
	assert.Empty(t, take(true))
	change()
	assert.Equal(t, map[string]bool{"never": true}, take(false))
	change()
	assert.Empty(t, take(false), "its pod is gone")
}
