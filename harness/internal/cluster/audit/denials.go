package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

const timesKept = 100

// Denial adds what a SubjectAccessReview needs, and what the evidence has no need to keep.
type Denial struct {
	evidence.Denial
	User authenticationv1.UserInfo
	// applied is the object of an apply that was refused as a create.
	applied rbac.Call
}

type denialKey struct {
	rbac.Refusal
	pod string
	// kubelet is the address of a kubelet that has no credentials yet.
	kubelet string
	via     evidence.Via
}

// Denials sums up refused requests. Its memory grows with the distinct denials, not with the log.
type Denials struct {
	open map[denialKey]*Denial
	// allowed holds, for each call that was once denied, when it last succeeded.
	allowed map[rbac.Call]time.Time
	// authenticated holds when each address last spoke as a node.
	authenticated map[string]time.Time
	// loggedOnce holds the denied watches and execs, which are logged at their start and at their end.
	loggedOnce map[types.UID]auditv1.Stage
	// reviewed holds the calls, without names, that a delegated review has refused.
	// granted holds when one last allowed each call, without its name.
	reviewed map[rbac.Call]bool
	granted  map[rbac.Call]time.Time
	deleted  recentDeletions
}

// NewDenials starts with none.
func NewDenials() *Denials {
	return &Denials{
		open: map[denialKey]*Denial{}, allowed: map[rbac.Call]time.Time{}, authenticated: map[string]time.Time{},
		loggedOnce: map[types.UID]auditv1.Stage{}, reviewed: map[rbac.Call]bool{}, granted: map[rbac.Call]time.Time{},
	}
}

// Add reads one event, and tells whether it is a denial.
func (d *Denials) Add(e *Event) bool {
	at := e.RequestReceivedTimestamp.Time
	refusal, refused := e.Refusal()
	if !refused {
		d.noteSuccess(e, at)
		d.deleted.add(e, at)
		return d.addReview(e, at)
	}
	if d.isRepeat(e) {
		return false
	}
	key := denialKey{Refusal: refusal, pod: e.Caller().UID}
	if e.User.Username == "system:anonymous" && strings.HasPrefix(e.UserAgent, "kubelet/") {
		key.kubelet = e.address()
	}
	if d.open[key] == nil {
		denial := &Denial{User: e.Actor(), Denial: evidence.Denial{
			Call: refusal.Call, Class: refusal.Class, Caller: e.Caller(), Reason: e.Annotations["authorization.k8s.io/reason"],
			Informer: e.Verb == "list" && strings.Contains(e.RequestURI, "resourceVersion=0"),
		}}
		if e.ResponseStatus != nil {
			denial.Message = evidence.UnscrubbedText(e.ResponseStatus.Message)
		}
		if refusal.Verb == "create" && e.Verb != "create" {
			denial.applied = objectOf(e)
		}
		d.open[key] = denial
	}
	if _, known := d.allowed[refusal.Call]; !known {
		d.allowed[refusal.Call] = time.Time{}
	}
	d.count(d.open[key], at)
	return true
}

// isRepeat reports whether e is the second event of one request. Either may come first.
func (d *Denials) isRepeat(e *Event) bool {
	if stage, logged := d.loggedOnce[e.AuditID]; logged && stage != e.Stage {
		delete(d.loggedOnce, e.AuditID)
		return true
	}
	isStream := slices.Contains([]string{"exec", "attach", "log", "portforward", "proxy"}, e.Call().Subresource)
	if e.Stage == auditv1.StageResponseStarted || e.Verb == "watch" || isStream {
		d.loggedOnce[e.AuditID] = e.Stage
	}
	return false
}

func (d *Denials) count(denial *Denial, at time.Time) {
	denial.Count++
	place, _ := slices.BinarySearchFunc(denial.Times, at, time.Time.Compare)
	denial.Times = slices.Insert(denial.Times, place, at)[:min(denial.Count, timesKept)]
	denial.Last = latest(denial.Last, at)
}

func (d *Denials) noteSuccess(e *Event, at time.Time) {
	d.noteNode(e.User.Username, e.address(), at)
	for _, call := range e.allowedCalls() {
		if last, denied := d.allowed[call]; denied {
			d.allowed[call] = latest(last, at)
		}
	}
}

func (d *Denials) noteNode(user, address string, at time.Time) {
	if isNode(user) {
		d.authenticated[address] = latest(d.authenticated[address], at)
	}
}

func isNode(user string) bool {
	return strings.HasPrefix(user, "system:node:") || strings.HasPrefix(user, "system:bootstrap:")
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Known tells whether the log has ever shown this call denied.
func (d *Denials) Known(call rbac.Call) bool {
	_, known := d.allowed[call]
	_, reviewed := d.reviewed[unnamed(call)]
	return known || reviewed
}

// List gives the denials since the last Reset, in the order of their first requests.
func (d *Denials) List() []Denial {
	var list []Denial
	for key, denial := range d.open {
		out := *denial
		out.Times = slices.Clone(out.Times)
		out.AllowedLater = d.allowed[out.Call].After(out.Last) || key.kubelet != "" && d.authenticated[key.kubelet].After(out.Times[0])
		out.AllowedLater = out.AllowedLater || out.Via == evidence.Delegated && d.grantedInstead(out.Denial)
		out.OfDeleted = d.deleted.has(out.applied, out.Last)
		list = append(list, out)
	}
	slices.SortFunc(list, func(a, b Denial) int { return cmp.Or(a.Times[0].Compare(b.Times[0]), rbac.Compare(a.Call, b.Call)) })
	return list
}

// Reset begins a new stretch of the log.
func (d *Denials) Reset() { clear(d.open) }
