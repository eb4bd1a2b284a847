package audit

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// skim reads an allowed request without decoding it, which is ten times as quick. It takes only one event alone,
// laid out as the API server writes it, and reports whether it did.
func (l *Log) skim(line []byte) bool {
	head, rest := cut(line, `"audit`, `ID":"`)
	isAlone := bytes.Count(head, []byte("{")) == 1 && after(rest, `"audit`, `ID"`) == nil
	if !isAlone || line[0] != '{' || line[len(line)-1] != '}' || after(rest, `"impersonated`, `User"`) != nil {
		return false
	}
	front, rest := cut(rest, `"response`, `Status":{`)
	status, rest := cut(rest, `"request`, `ReceivedTimestamp":"`)
	stamp, rest, _ := bytes.Cut(rest, []byte(`"`))
	if after(rest, `"authorization.k8s.io`, `/decision":"allow"`) == nil || bytes.Contains(rest, []byte(`"objectRef"`)) {
		return false
	}
	digits := after(status, `"`, `code":`)
	code, codeErr := strconv.ParseInt(string(digits[:min(len(digits), 3)]), 10, 32)
	at, timeErr := time.Parse(time.RFC3339Nano, string(stamp))
	if codeErr != nil || timeErr != nil || code == http.StatusForbidden {
		return false
	}
	r := request{code: int32(code), decided: true, at: at}
	call, isPlain := r.readFront(string(front))
	if !isPlain {
		return false
	}
	var calls [2]rbac.Call
	l.note(r, provenBy(calls[:0], call, r.code))
	return true
}

// readFront reads the fields before responseStatus, and reports whether there was nothing that needs decoding.
func (r *request) readFront(text string) (call rbac.Call, isPlain bool) {
	r.uri, text = value(text, `URI":"`)
	call.Verb, text = value(text, `verb":"`)
	r.user, text = value(text, `user":{"username":"`)
	call.Subject = r.user
	if r.user == loopback {
		r.uid, _ = value(text, `uid":"`)
	}
	if isNode(r.user) {
		r.address, _ = value(text, `IPs":["`)
	}
	_, object, isResource := strings.Cut(text, `Ref":{`)
	if !isResource {
		call.NonResourceURL, _, _ = strings.Cut(r.uri, "?")
	}
	for object != "" && object[0] != '}' {
		var key, field string
		key, object = value(object, `"`)
		if !strings.HasPrefix(object, `:"`) {
			return call, false
		}
		field, object = value(object, `"`)
		switch key {
		case "apiGroup":
			call.Group = field
		case "resource":
			call.Resource = field
		case "subresource":
			call.Subresource = field
		case "namespace":
			call.Namespace = field
		case "name":
			call.Name = field
		}
	}
	isEscaped := strings.Contains(r.user, `\`) || strings.Contains(call.Name, `\`) || strings.Contains(call.NonResourceURL, `\`)
	// A path such as /api/v1/pods is a resource's, whose objectRef is further on.
	lacksObject := !isResource && strings.HasPrefix(r.uri, "/api") && strings.Count(call.NonResourceURL, "/") > 2
	return call, r.user != "" && !isEscaped && !lacksObject && !strings.HasSuffix(call.Resource, "accessreviews")
}

// value gives the text between a key and the next quote, and what follows. Both are empty if the key is missing.
func value(text, key string) (found, rest string) {
	_, rest, _ = strings.Cut(text, key)
	found, rest, _ = strings.Cut(rest, `"`)
	return found, rest
}

func after(text []byte, head, tail string) []byte {
	_, rest := cut(text, head, tail)
	return rest
}

// cut gives what is before and after the first head+tail, or nil. bytes.Index stops at every copy of its
// first byte, so the tail should begin with one that is rare in an event.
func cut(text []byte, head, tail string) (before, rest []byte) {
	for at := 0; ; at++ {
		i := bytes.Index(text[at:], []byte(tail))
		if i < 0 {
			return nil, nil
		}
		at += i
		if bytes.HasSuffix(text[:at], []byte(head)) {
			return text[:at-len(head)], text[at+len(tail):]
		}
	}
}
