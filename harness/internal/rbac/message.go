package rbac

import (
	"regexp"
	"strings"
)

// Class is which part of Kubernetes refused a call for want of a permission.
type Class string

// The classes of refusal that a change to RBAC mends.
const (
	Authorizer     Class = "authorizer"
	Escalation     Class = "escalation"
	OwnerReference Class = "owner-reference"
)

// Refusal is what a message says. The fields that it does not give are empty.
type Refusal struct {
	Call
	Class Class
}

var (
	escapedQuote = regexp.MustCompile(`\\+(?:"|u0022|x22)|&quot;|&#34;|[“”]`)

	// The object comes before "is forbidden", and is absent from some messages.
	object     = `(?:(?P<qualified>[a-z0-9.-]+)(?: "(?P<name>[^"]*)")? is )?`
	scope      = `(?:at the cluster scope|in the namespace "(?P<namespace>[^"]*)")(?:: (?P<reason>[^"]*))?`
	refusedTo  = `(?:[Ff]orbidden: )?User "(?P<subject>[^"]+)" cannot (?P<verb>[a-z*-]+) `
	grammarFor = []struct {
		class   Class
		pattern *regexp.Regexp
	}{
		{Authorizer, regexp.MustCompile(object + refusedTo + `resource "(?P<resource>[^"]+)" in API group "(?P<group>[^"]*)" ` + scope)},
		{Authorizer, regexp.MustCompile(refusedTo + `path "(?P<url>[^"]+)"`)},
		// Before Kubernetes 1.12.
		{Authorizer, regexp.MustCompile(object + refusedTo + `(?P<legacy>[a-z0-9./-]+) ` + scope)},
		// The kubelet's own authorizer.
		{Authorizer, regexp.MustCompile(`Forbidden \(user=(?P<subject>[^,]+), verb=(?P<verb>\w+), resource=(?P<resource>\w+), subresource(?:\(s\))?=\[?(?P<subresource>\w*)`)},
		{Escalation, regexp.MustCompile(object + `forbidden: user "(?P<subject>[^"]+)" \(groups=.*?\) is attempting to grant RBAC permissions not currently held`)},
		{OwnerReference, regexp.MustCompile(object + `forbidden: cannot set (?:blockOwnerDeletion if an ownerReference refers to a resource you can.{1,6}t set finalizers on|an ownerRef on a resource you can.{1,6}t delete)`)},
	}

	informer        = regexp.MustCompile(`(?i)reflector|failed to (list|watch)`)
	otherAuthorizer = regexp.MustCompile(`(?i)authz|authorizer|denied`)
)

// ByAnotherAuthorizer tells, from the reason that came with a refusal, that no role would change it.
// RBAC gives no reason, or one that starts with its name.
func ByAnotherAuthorizer(subject, reason string) bool {
	if reason == "" || strings.HasPrefix(reason, "RBAC:") {
		return false
	}
	return strings.HasPrefix(subject, "system:node:") || otherAuthorizer.MatchString(reason)
}

// FromInformer tells the log line of a list that a watch will follow.
func FromInformer(line string) bool { return informer.MatchString(line) }

// ParseRefusals finds the RBAC refusals in a message or a log line, under any quoting.
// Admission, quota and the Node authorizer also say "forbidden", and are not among them.
func ParseRefusals(line string) []Refusal {
	if !strings.Contains(line, "orbidden") && !strings.Contains(line, " cannot ") {
		return nil
	}
	line = escapedQuote.ReplaceAllString(line, `"`)
	if strings.Contains(line, `ser ""`) { // a CSV field
		line = strings.ReplaceAll(line, `""`, `"`)
	}
	var found []Refusal
	for _, g := range grammarFor {
		for _, m := range g.pattern.FindAllStringSubmatch(line, -1) {
			field := func(name string) string {
				if i := g.pattern.SubexpIndex(name); i >= 0 {
					return m[i]
				}
				return ""
			}
			if !ByAnotherAuthorizer(field("subject"), field("reason")) {
				found = append(found, Refusal{callFrom(field), g.class})
			}
		}
	}
	return found
}

func callFrom(field func(string) string) Call {
	c := Call{
		Subject: field("subject"), Verb: field("verb"), Group: field("group"), Subresource: field("subresource"),
		Namespace: field("namespace"), Name: field("name"), NonResourceURL: field("url"),
	}
	switch resource, legacy := field("resource"), field("legacy"); {
	case c.Subresource != "":
		c.Resource = resource
	case resource != "":
		c.Resource, c.Subresource, _ = strings.Cut(resource, "/")
	case legacy != "":
		legacy, c.Subresource, _ = strings.Cut(legacy, "/")
		c.Resource, c.Group, _ = strings.Cut(legacy, ".")
	default:
		c.Resource, c.Group, _ = strings.Cut(field("qualified"), ".")
	}
	return c
}
