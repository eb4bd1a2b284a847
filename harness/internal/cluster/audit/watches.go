package audit

import (
	"maps"
	"net/http"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Watch adds what a SubjectAccessReview needs.
type Watch struct {
	evidence.Watch
	User authenticationv1.UserInfo
}

// Watches follows the pods' watches. One is authorized only as it opens, so it can outlive its permission.
type Watches struct {
	open map[types.UID]*Watch
	// exposed holds those that were open when some role or binding changed.
	exposed map[*Watch]bool
}

// NewWatches starts with none.
func NewWatches() *Watches { return &Watches{map[types.UID]*Watch{}, map[*Watch]bool{}} }

// Add reads one event.
func (w *Watches) Add(e *Event) {
	switch {
	case e.ObjectRef == nil:
	case e.Verb == "watch" && e.Stage == auditv1.StageResponseStarted:
		if e.Code() == http.StatusOK && e.Caller().UID != "" {
			w.open[e.AuditID] = &Watch{evidence.Watch{Call: e.Call(), Caller: e.Caller(), Open: true}, e.Actor()}
		}
	case e.Verb == "watch":
		if ended := w.open[e.AuditID]; ended != nil {
			ended.Open = false
			delete(w.open, e.AuditID)
		}
	case e.ObjectRef.APIGroup == rbacv1.GroupName && e.Verb != "get" && e.Verb != "list" && e.Code() < http.StatusMultipleChoices:
		for _, watch := range w.open {
			w.exposed[watch] = true
		}
	}
}

// Take gives the watches exposed since the last Take, one for each pod and call. It forgets those of
// pods that are gone: an API server that is killed logs no end to its watches.
func (w *Watches) Take(exists func(pod string) bool) []Watch {
	type key struct {
		rbac.Call
		pod string
	}
	taken := map[key]Watch{}
	for watch := range w.exposed {
		if k := (key{watch.Call, watch.Caller.UID}); !taken[k].Open {
			taken[k] = *watch
		}
	}
	clear(w.exposed)
	maps.DeleteFunc(w.open, func(_ types.UID, watch *Watch) bool { return !exists(watch.Caller.UID) })
	return slices.SortedFunc(maps.Values(taken), func(a, b Watch) int { return rbac.Compare(a.Call, b.Call) })
}
