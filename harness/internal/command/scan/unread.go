package scan

import (
	"bytes"
	"regexp"
	"slices"
)

// eventSigns notices audit events in text, where they are left only if they could not be read.
type eventSigns struct {
	// The last line with each sign, or 0.
	id, request, object, status int
}

// eventLines is about the most that the fields of one event are apart, at one to a line.
const eventLines = 60

// notAQuery keeps out the .objectRef of a jq filter in a bug report.
const notAQuery = `(?:^|[^.]|\w\.)`

var (
	signWords = []string{"udit", "UDIT", "equestU", "equest_u", "bjectRef", "esponseStatus", "ResponseComplete", "decision", "io.k8s."}

	idSign      = regexp.MustCompile(notAQuery + `(?:auditID|AuditId|audit_id)\b|AUDIT: id=|"Event","apiVersion":"audit\.k8s\.io`)
	requestSign = regexp.MustCompile(notAQuery + `(?:requestURI|RequestUri|request_uri|[oO]bjectRef)\b|ResponseComplete| uri="/`)
	objectSign  = regexp.MustCompile(notAQuery + `[oO]bjectRef\b`)
	statusSign  = regexp.MustCompile(notAQuery + `[rR]esponseStatus\b`)
	// One of these is enough: the authorizer's decision, or GKE's name for a call.
	certainSign = regexp.MustCompile(`k8s.io.decision[\\"' ]*[:=,][\\"' ]*(?:allow|forbid)|` +
		`(?:^|[^="]|[^=]")io\.k8s\.[a-z0-9.]+\.v\d\w*\.[a-z.]+\.(?:get|list|watch|create|update|patch|delete)\b`)

	refusalSign = regexp.MustCompile(`forbid|Forbid|\b403\b|PERMISSION_DENIED`)
	answerSign  = regexp.MustCompile(`"code\\*":\s*[1-5]\d\d`)
)

// see reports whether a line shows an event. A few fields without an id count only where nothing else was read,
// since a query's result may have them beside each whole event.
func (s *eventSigns) see(text []byte, line int, hasEvents bool) bool {
	if !slices.ContainsFunc(signWords, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
		return false
	}
	for sign, last := range map[*regexp.Regexp]*int{idSign: &s.id, requestSign: &s.request, objectSign: &s.object, statusSign: &s.status} {
		if sign.Match(text) {
			*last = line
		}
	}
	together := func(a, b int) bool { return max(a, b) == line && min(a, b) > max(0, line-eventLines) }
	shown := certainSign.Match(text) || together(s.id, s.request) || !hasEvents && together(s.object, s.status)
	if shown {
		*s = eventSigns{}
	}
	return shown
}
