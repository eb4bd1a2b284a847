package audit

import (
	"cmp"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Log reads saved audit logs, whose events may come in any order. Most can change a denial's fate only by their
// time, and are not decoded.
type Log struct {
	Denials *Denials
	// Each, if it is set, gets every event, and so every one is decoded.
	Each func(*Event)
	// Calls is for the reader to fill, through Each. It may be nil.
	Calls *Calls
	// Events counts those that were read, and Decided those that say what the authorizer decided.
	Events, Decided int
	// Unexplained counts the 403s that say neither that, nor why they were refused.
	Unexplained int
	// Span runs from the oldest event to the newest.
	Span evidence.Window

	// allowed holds when each call last succeeded, since its denial may be further on. A hash and microseconds
	// keep it to 16 bytes a call.
	allowed map[uint64]int64
	seed    maphash.Seed
	// loopbacks holds the first call of each run of an API server.
	loopbacks map[string]time.Time
	probes    []probe
}

// probe is one answer of /readyz.
type probe struct {
	microseconds int64
	code         int32
}

// request is what a Log keeps of any event.
type request struct {
	user, uid, address, uri string
	code                    int32
	decided                 bool
	at                      time.Time
}

// NewLog has read nothing.
func NewLog() *Log {
	return &Log{
		Denials: NewDenials(), allowed: map[uint64]int64{}, seed: maphash.MakeSeed(), loopbacks: map[string]time.Time{},
	}
}

// Add reads one JSON object, and reports whether it is an audit event.
func (l *Log) Add(object []byte) bool {
	if l.Each == nil && l.skim(object) {
		return true
	}
	e, isEvent := Decode(object)
	if !isEvent {
		return false
	}
	if l.Each != nil {
		l.Each(e)
	}
	_, refused := e.Refusal()
	decided := e.Annotations[decisionKey] != ""
	if e.Code() == http.StatusForbidden && !refused && !decided && e.ResponseStatus.Message == "" {
		l.Unexplained++
	}
	if e.Call().Group != CanaryGroup { // the log of a kept cluster has those
		l.Denials.Add(e)
	}
	l.note(request{
		user: e.User.Username, uid: e.User.UID, address: e.address(), uri: e.RequestURI,
		code: e.Code(), decided: decided, at: e.RequestReceivedTimestamp.Time,
	}, e.allowedCalls())
	return true
}

func (l *Log) note(r request, allowed []rbac.Call) {
	l.Events++
	if r.decided {
		l.Decided++
	}
	if r.at.IsZero() {
		return
	}
	if l.Span.From.IsZero() || r.at.Before(l.Span.From) {
		l.Span.From = r.at
	}
	l.Span.To = latest(l.Span.To, r.at)
	for _, call := range allowed {
		key := maphash.Comparable(l.seed, call)
		l.allowed[key] = max(l.allowed[key], r.at.UnixMicro())
	}
	if r.code != http.StatusForbidden {
		l.Denials.noteNode(r.user, r.address, r.at)
	}
	if r.user == loopback && r.uid != "" {
		if first, seen := l.loopbacks[r.uid]; !seen || r.at.Before(first) {
			l.loopbacks[r.uid] = r.at
		}
	}
	if strings.HasPrefix(r.uri, "/readyz") {
		l.probes = append(l.probes, probe{r.at.UnixMicro(), r.code})
	}
}

// List gives the denials, in the order of their first requests.
func (l *Log) List() []Denial {
	list := l.Denials.List()
	for i, d := range list {
		last, wasAllowed := l.allowed[maphash.Comparable(l.seed, d.Call)]
		// A denial with no time may have come after any success.
		list[i].AllowedLater = !d.Times[0].IsZero() && (d.AllowedLater || wasAllowed && last > d.Last.UnixMicro())
	}
	return list
}

// Starts gives the times from each start of an API server to its first readiness.
func (l *Log) Starts() []evidence.Window {
	var starts Starts
	begun := slices.SortedFunc(maps.Values(l.loopbacks), time.Time.Compare)
	slices.SortFunc(l.probes, func(a, b probe) int { return cmp.Compare(a.microseconds, b.microseconds) })
	for _, p := range l.probes {
		at := time.UnixMicro(p.microseconds).UTC()
		for len(begun) > 0 && !begun[0].After(at) {
			starts.begin(begun[0])
			begun = begun[1:]
		}
		starts.probe(at, p.code)
	}
	for _, at := range begun {
		starts.begin(at)
	}
	return starts.Windows
}
