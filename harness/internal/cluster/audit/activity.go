package audit

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Activity follows what clients do when they are not refused.
type Activity struct {
	// LastNew is when a client last did something for the first time, and Newest is what.
	LastNew time.Time
	Newest  string
	// Leaders maps each lease to the pod that last renewed it.
	Leaders map[evidence.Ref]Leader
	// Started holds, by pod UID, when each pod made its first call.
	Started map[string]time.Time
	// Removed maps the APIs that an upgrade took away to the version that did.
	Removed map[schema.GroupVersionResource]string

	harness string
	seen    map[habit]bool
	writers map[string]bool
	uses    map[useKey]*evidence.APIUse
}

// Leader is a pod that holds a lease.
type Leader struct {
	Pod, Subject string
	Renewed      time.Time
}

// The pod is part of a habit, so that a new pod's start counts as new activity.
type habit struct{ subject, pod, verb, group, resource, crd string }

type useKey struct {
	subject, pod string
	api          schema.GroupVersionResource
	removed      bool
}

// NewActivity takes the user name of the harness, whose calls are not the cluster's own.
func NewActivity(harness string) *Activity {
	return &Activity{
		Leaders: map[evidence.Ref]Leader{}, Started: map[string]time.Time{}, Removed: map[schema.GroupVersionResource]string{},
		harness: harness, seen: map[habit]bool{}, writers: map[string]bool{}, uses: map[useKey]*evidence.APIUse{},
	}
}

// Add reads one event, which arrived now. The node's clock is not trusted for waits.
func (a *Activity) Add(e *Event, now time.Time) {
	call, pod := e.Call(), e.Caller().UID
	if e.ObjectRef == nil {
		return
	}
	if pod != "" || e.User.Username == a.harness {
		a.noteAPI(e, call, pod)
	}
	h := habit{subject: call.Subject, pod: pod, verb: call.Verb, group: call.Group, resource: call.FullResource()}
	// An operator may go through its CRDs one by one, for longer than settle, before it starts any controller.
	if call.Resource == "customresourcedefinitions" {
		h.crd = e.ObjectRef.Name
	}
	isWrite := !slices.Contains([]string{"get", "list", "watch"}, call.Verb)
	// Kubernetes makes these on a timer, so the first is no sign that more will follow.
	isCRDDiscovery := !isWrite && e.User.Username == user.KubeControllerManager
	isHeartbeat := call.Namespace == corev1.NamespaceNodeLease && strings.HasPrefix(e.User.Username, "system:node:")
	if !a.seen[h] && e.User.Username != a.harness && !isCRDDiscovery && !isHeartbeat {
		a.seen[h], a.Started[pod] = true, cmp.Or(a.Started[pod], now)
		a.LastNew, a.Newest = now, rbac.Short(call.Subject)+" "+call.Action()
	}
	if pod == "" || !isWrite || e.Code() >= http.StatusMultipleChoices && e.Code() != http.StatusForbidden {
		return
	}
	switch {
	case call.Resource == "leases" && e.Authorized() && call.Verb != "delete":
		a.Leaders[evidence.Ref{Kind: "Lease", Namespace: call.Namespace, Name: e.ObjectRef.Name}] = Leader{pod, call.Subject, now}
	case call.Resource != "leases" && call.Resource != "events" && !strings.HasSuffix(call.Resource, "reviews"):
		a.writers[pod] = true
	}
}

func (a *Activity) noteAPI(e *Event, call rbac.Call, pod string) {
	api := schema.GroupVersionResource{Group: call.Group, Version: e.ObjectRef.APIVersion, Resource: call.Resource}
	removedIn, removed := a.Removed[api]
	removed = removed && e.Code() == http.StatusNotFound
	// A watch is counted when it starts; its end may be in another step.
	isRepeat := call.Verb == "watch" && e.Stage == auditv1.StageResponseComplete
	if isRepeat || !removed && e.Annotations["k8s.io/deprecated"] != "true" {
		return
	}
	key := useKey{call.Subject, pod, api, removed}
	if a.uses[key] == nil {
		a.uses[key] = &evidence.APIUse{
			Subject: call.Subject, Caller: e.Caller(), API: path.Join(api.Group, api.Version), Resource: api.Resource,
			RemovedIn: cmp.Or(e.Annotations["k8s.io/removed-release"], removedIn), Removed: removed,
		}
	}
	a.uses[key].Count++
}

// Take gives the UIDs of the pods that wrote, and the uses of old APIs, since the last Take.
func (a *Activity) Take() (writers []string, uses []evidence.APIUse) {
	for pod := range a.writers {
		writers = append(writers, pod)
	}
	for _, use := range a.uses {
		uses = append(uses, *use)
	}
	slices.SortFunc(uses, func(a, b evidence.APIUse) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.API, b.API), cmp.Compare(a.Resource, b.Resource))
	})
	clear(a.writers)
	clear(a.uses)
	return writers, uses
}

// OnRemovedAPIs counts, by pod UID, the calls to APIs that are gone, since the last Take.
func (a *Activity) OnRemovedAPIs() map[string]int {
	counts := map[string]int{}
	for key, use := range a.uses {
		if key.removed {
			counts[key.pod] += use.Count
		}
	}
	return counts
}
