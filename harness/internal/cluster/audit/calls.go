package audit

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// LatestWrites is how many times of an object's updates are kept.
const LatestWrites = 10

// Calls follows what becomes of the calls that RBAC allows.
type Calls struct {
	newest  time.Time
	count   int
	failing map[podCall]*evidence.FailingCall
	reads   map[podCall]*evidence.Read
	// watching holds the open watches.
	watching  map[types.UID]*evidence.Read
	writes    map[podCall]*evidence.Write
	deletions []evidence.Deletion
	// accepted holds, by pod UID, when each pod last made a call.
	accepted map[string]time.Time
}

// podCall has no version, so a client that falls back to another one has succeeded.
type podCall struct {
	rbac.Call
	pod string
}

// NewCalls starts with none.
func NewCalls() *Calls {
	return &Calls{
		failing: map[podCall]*evidence.FailingCall{}, reads: map[podCall]*evidence.Read{},
		watching: map[types.UID]*evidence.Read{}, writes: map[podCall]*evidence.Write{},
		accepted: map[string]time.Time{},
	}
}

// Add reads one event.
func (c *Calls) Add(e *Event) {
	c.newest = latest(c.newest, e.StageTimestamp.Time)
	if e.ObjectRef == nil || e.IsDryRun() || e.ObjectRef.Resource == "events" {
		return
	}
	if e.Verb == "watch" && e.Stage == auditv1.StageResponseComplete {
		if read := c.watching[e.AuditID]; read != nil {
			read.Watches--
			delete(c.watching, e.AuditID)
		}
		return // it was counted at its start
	}
	succeeded := e.Code() < http.StatusMultipleChoices
	if succeeded && strings.HasPrefix(e.Verb, "delete") && e.ObjectRef.Resource != "pods" {
		agent, _, _ := strings.Cut(e.UserAgent, "/")
		c.deletions = append(c.deletions, evidence.Deletion{Call: e.Call(), Agent: agent})
	}
	key := podCall{e.Call(), e.Caller().UID}
	if key.pod == "" {
		return
	}
	c.count++
	c.accepted[key.pod] = e.RequestReceivedTimestamp.Time
	if !succeeded {
		c.addFailure(key, e)
		return
	}
	delete(c.failing, key)
	switch e.Verb {
	case "list", "watch":
		c.addRead(key, e)
	case "update", "patch":
		c.addWrite(key, e)
	}
}

func (c *Calls) addFailure(key podCall, e *Event) {
	if _, byRBAC := e.Refusal(); byRBAC {
		return
	}
	// A status that is not found may be that of an object that exists, under a CRD that lacks the subresource.
	isForOne := key.Name != "" && key.Verb != "list" && key.Verb != "watch" && key.Subresource != "status"
	// These are ordinary, and show that whatever failed before does so no longer.
	if e.Code() == http.StatusNotFound && isForOne || e.Code() == http.StatusConflict || e.Code() == http.StatusGone {
		delete(c.failing, key)
		return
	}
	if e.Code() == http.StatusTooManyRequests {
		return
	}
	if c.failing[key] == nil {
		c.failing[key] = &evidence.FailingCall{Call: key.Call, Caller: e.Caller()}
	}
	call := c.failing[key]
	call.Count++
	call.Version, call.Previous = e.ObjectRef.APIVersion, call.Last.At
	call.Last = evidence.Answer{
		At: e.StageTimestamp.Time, Code: e.Code(), Message: evidence.UnscrubbedText(e.ResponseStatus.Message),
	}
}

func (c *Calls) addRead(key podCall, e *Event) {
	// Who reads the Ingresses shows which pods may be their controller.
	if scheme.Scheme.IsGroupRegistered(key.Group) && key.Resource != "ingresses" {
		return
	}
	key.Verb, key.Name = "", ""
	if c.reads[key] == nil {
		c.reads[key] = &evidence.Read{Caller: e.Caller(), Group: key.Group, Resource: key.Resource, Namespace: key.Namespace}
	}
	if e.Verb == "list" {
		c.reads[key].Lists++
		return
	}
	c.reads[key].Watches++
	c.watching[e.AuditID] = c.reads[key]
}

func (c *Calls) addWrite(key podCall, e *Event) {
	if key.Resource == "leases" {
		return
	}
	key.Verb = "update"
	if c.writes[key] == nil {
		c.writes[key] = &evidence.Write{Call: key.Call, Caller: e.Caller()}
	}
	w := c.writes[key]
	w.Count++
	w.Latest = append(w.Latest[max(0, len(w.Latest)+1-LatestWrites):], e.StageTimestamp.Time)
}

// List gives what is known of the pods that exist, and forgets the others.
func (c *Calls) List(exists func(pod string) bool) *evidence.Calls {
	calls := &evidence.Calls{
		At: c.newest, Count: c.count, Deletions: slices.Clone(c.deletions),
		Failing: ofPods(c.failing, exists), Reads: ofPods(c.reads, exists),
	}
	maps.DeleteFunc(c.accepted, func(pod string, _ time.Time) bool { return !exists(pod) })
	for _, pod := range slices.Sorted(maps.Keys(c.accepted)) {
		calls.Last = append(calls.Last, evidence.LastCall{Pod: pod, At: c.accepted[pod]})
	}
	for _, w := range ofPods(c.writes, exists) {
		if len(w.Latest) == LatestWrites {
			w.Latest = slices.Clone(w.Latest)
			calls.Writes = append(calls.Writes, w)
		}
	}
	return calls
}

// Reset begins a new stretch of the log. What a pod is still doing carries over.
func (c *Calls) Reset() { c.deletions = nil }

func ofPods[T any](all map[podCall]*T, exists func(pod string) bool) (list []T) {
	maps.DeleteFunc(all, func(key podCall, _ *T) bool { return !exists(key.pod) })
	byCall := func(a, b podCall) int { return cmp.Or(rbac.Compare(a.Call, b.Call), cmp.Compare(a.pod, b.pod)) }
	for _, key := range slices.SortedFunc(maps.Keys(all), byCall) {
		list = append(list, *all[key])
	}
	return list
}
