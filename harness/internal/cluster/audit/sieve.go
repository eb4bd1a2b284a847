package audit

import (
	"net/http"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// skim reads an allowed request without decoding it, which is ten times as quick. It takes only one event alone,
// laid out as the API server writes it, and reports whether it did.
func (l *Log) skim(object []byte) bool {
	// A copy of each line would slow a scan by a sixth. The caller reuses object, so what is kept must be cloned.
	line := unsafe.String(unsafe.SliceData(object), len(object))
	head, rest := cut(line, `"audit`, `ID":"`)
	if !strings.HasPrefix(head, "{") || strings.IndexByte(head[1:], '{') >= 0 || line[len(line)-1] != '}' {
		return false
	}
	if after(rest, `"audit`, `ID"`) != "" {
		return false
	}
	front, rest := cut(rest, `"response`, `Status":{`)
	status, rest := cut(rest, `"request`, `ReceivedTimestamp":"`)
	stamp, rest := untilQuote(rest)
	if after(rest, `"authorization.k8s.io`, `/decision":"allow"`) == "" {
		return false
	}
	digits := after(status, `"`, `code":`)
	code, codeErr := strconv.Atoi(digits[:min(len(digits), 3)])
	at, timeErr := time.Parse(time.RFC3339Nano, stamp)
	if codeErr != nil || timeErr != nil || code == http.StatusForbidden {
		return false
	}
	r := request{code: int32(code), decided: true, at: at}
	var call rbac.Call
	if !r.readFront(front, &call) {
		return false
	}
	var calls [2]rbac.Call
	l.note(r, provenBy(calls[:0], call, r.code))
	return true
}

// readFront reads the fields before responseStatus, and reports whether there was nothing that needs decoding.
func (r *request) readFront(text string, call *rbac.Call) bool {
	r.uri, text = untilQuote(after(text, `"request`, `URI":"`))
	text, hasVerb := strings.CutPrefix(text, `,"verb":"`)
	call.Verb, text = untilQuote(text)
	text, hasUser := strings.CutPrefix(text, `,"user":{"username":"`)
	r.user, text = untilQuote(text)
	if !hasVerb || !hasUser || r.user == "" || after(text, `"impersonated`, `User"`) != "" {
		return false
	}
	call.Subject = r.user
	if r.user == loopback {
		uid, _ := untilQuote(after(text, `"`, `uid":"`))
		r.uid = strings.Clone(uid)
	}
	if isNode(r.user) {
		address, _ := untilQuote(after(text, `"source`, `IPs":["`))
		r.address = strings.Clone(address)
	}
	if object := after(text, `"object`, `Ref":{`); object != "" {
		return readObjectRef(object, call) && !isEscaped(r.user) && !isEscaped(call.Name) &&
			!strings.HasSuffix(call.Resource, "accessreviews")
	}
	call.NonResourceURL, _, _ = strings.Cut(r.uri, "?")
	// The objectRef of /api/v1/pods or /apis/apps/v1/deployments must be further on.
	depth := strings.Count(call.NonResourceURL, "/")
	isResource := strings.HasPrefix(r.uri, "/api/") && depth > 2 || strings.HasPrefix(r.uri, "/apis/") && depth > 3
	return !isResource && !isEscaped(r.user) && !isEscaped(call.NonResourceURL)
}

// readObjectRef takes what follows its opening brace, and reports whether that has only strings.
func readObjectRef(text string, call *rbac.Call) bool {
	for strings.HasPrefix(text, `"`) {
		var key, value string
		key, text = untilQuote(text[1:])
		if !strings.HasPrefix(text, `:"`) {
			return false
		}
		value, text = untilQuote(text[2:])
		text = strings.TrimPrefix(text, ",")
		switch key {
		case "apiGroup":
			call.Group = value
		case "resource":
			call.Resource = value
		case "subresource":
			call.Subresource = value
		case "namespace":
			call.Namespace = value
		case "name":
			call.Name = value
		}
	}
	return strings.HasPrefix(text, "}")
}

func isEscaped(text string) bool { return strings.IndexByte(text, '\\') >= 0 }

// untilQuote gives what is before and after the first quote, or nothing if there is none.
func untilQuote(text string) (before, rest string) {
	i := strings.IndexByte(text, '"')
	if i < 0 {
		return "", ""
	}
	return text[:i], text[i+1:]
}

func after(text, head, tail string) string {
	_, rest := cut(text, head, tail)
	return rest
}

// cut gives what is before and after the first head+tail, or nothing. It stops at every copy of the tail's
// first byte, so that should be one that is rare in an event.
func cut(text, head, tail string) (before, rest string) {
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], tail[0])
		if i < 0 {
			return "", ""
		}
		at += i
		if strings.HasPrefix(text[at:], tail) && strings.HasSuffix(text[:at], head) {
			return text[:at-len(head)], text[at+len(tail):]
		}
	}
}
