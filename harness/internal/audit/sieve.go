package audit

import (
	"bytes"

	kubejson "sigs.k8s.io/json"
)

// Log reads saved audit logs. Most lines can change no denial's fate, and are passed over without being decoded.
type Log struct {
	Denials *Denials
	Starts  Starts
	// Calls may be nil. With it, every line is decoded.
	Calls *Calls
	// Events counts the lines that were events.
	Events int
}

// NewLog has read nothing.
func NewLog() *Log { return &Log{Denials: NewDenials()} }

// Add reads one line, and tells whether it is an audit event.
func (l *Log) Add(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("{")) || after(line, `"audit`, `ID"`) == nil {
		return false
	}
	if l.Calls != nil || !l.idle(line) {
		var e Event
		err := kubejson.UnmarshalCaseSensitivePreserveInts(line, &e)
		if err != nil || e.AuditID == "" {
			return false
		}
		l.Starts.Add(&e)
		if e.Call().Group != CanaryGroup { // the log of a kept cluster has those
			l.Denials.Add(&e)
		}
		if l.Calls != nil {
			l.Calls.Add(&e)
		}
	}
	l.Events++
	return true
}

// idle is true only of a line laid out as the API server writes it. Any other is decoded.
func (l *Log) idle(line []byte) bool {
	uri, rest := field(line, `"request`, `URI":"`)
	verb, rest := field(rest, `"`, `verb":"`)
	user, rest := field(rest, `"`, `user":{"username":"`)
	if rest == nil || !bytes.HasSuffix(line, []byte("}")) || bytes.IndexByte(user, '\\') >= 0 ||
		after(rest, `:`, `403`) != nil || after(rest, ``, `forbid"`) != nil || after(rest, `impersonated`, `User"`) != nil {
		return false
	}
	if bytes.Contains(uri, []byte("accessreviews")) {
		return false
	}
	if string(user) == loopback {
		if uid, _ := field(rest, `"`, `uid":"`); !l.Starts.seen[string(uid)] {
			return false
		}
	}
	if l.Starts.starting() && bytes.HasPrefix(uri, []byte("/readyz")) || len(l.Denials.joining) > 0 && isNode(string(user)) {
		return false
	}
	for call := range l.Denials.standing[string(user)] {
		if (call.Verb == string(verb) || call.Verb == "create") && bytes.Contains(uri, []byte(call.Resource)) {
			return false
		}
	}
	return true
}

// field gives the text between a key and the next quote, and what follows. Both are nil if the key is missing.
func field(line []byte, head, tail string) (value, rest []byte) {
	value, rest, _ = bytes.Cut(after(line, head, tail), []byte(`"`))
	return value, rest
}

// after gives what follows the first head+tail, or nil. bytes.Index stops at every copy of its
// first byte, so the tail should begin with one that is rare in an event.
func after(text []byte, head, tail string) []byte {
	for at := 0; ; at++ {
		i := bytes.Index(text[at:], []byte(tail))
		if i < 0 {
			return nil
		}
		at += i
		if bytes.HasSuffix(text[:at], []byte(head)) {
			return text[at+len(tail):]
		}
	}
}
