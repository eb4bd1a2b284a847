package audit

import (
	"net/http"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Limits on the deletions that may have raced with an apply.
const (
	deletionsKept = 5000
	// deletionRace allows for a finalizer, or a grace period, between the request and the object's end.
	deletionRace = time.Minute
)

// recentDeletions holds when the latest objects were deleted, in two generations, so that its memory is bounded.
type recentDeletions struct{ newer, older map[rbac.Call]time.Time }

func objectOf(e *Event) rbac.Call {
	call := e.Call()
	return rbac.Call{Group: call.Group, Resource: call.Resource, Namespace: call.Namespace, Name: call.Name}
}

func (r *recentDeletions) add(e *Event, at time.Time) {
	if !strings.HasPrefix(e.Verb, "delete") || e.Code() >= http.StatusMultipleChoices || e.IsDryRun() {
		return
	}
	if r.newer == nil || len(r.newer) == deletionsKept {
		r.newer, r.older = map[rbac.Call]time.Time{}, r.newer
	}
	r.newer[objectOf(e)] = at
}

// has reports whether an object was deleted at about that time, by itself or with its whole collection.
func (r *recentDeletions) has(object rbac.Call, at time.Time) bool {
	collection := object
	collection.Name = ""
	for _, deleted := range []time.Time{r.newer[object], r.older[object], r.newer[collection], r.older[collection]} {
		if object.Name != "" && at.Sub(deleted).Abs() <= deletionRace {
			return true
		}
	}
	return false
}
