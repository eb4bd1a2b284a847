package rbac

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Class is which part of Kubernetes refused a call for want of a permission.
type Class string

// The classes of refusal that a change to RBAC fixes.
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

// Sentence is a refusal, and where a line has it.
type Sentence struct {
	Refusal
	// Text is the line, or the sentence's own part of a long line.
	Text string
	// NoScope and NoGroup are true if the message is cut off before its scope, or before its API group.
	NoScope, NoGroup bool

	start, end int
}

type grammar struct {
	class Class
	// words are in every such message. Looking for them is much quicker than the pattern.
	words   string
	pattern *regexp.Regexp
}

const (
	// The object comes before "is forbidden", and is absent from some messages.
	object    = `(?:(?P<qualified>[a-z0-9.-]+)(?: "(?P<name>[^"]*)")? is )?`
	scope     = `(?P<scope>at the cluster scope|in the namespace "(?P<namespace>[^"]*)")`
	refusedTo = `(?:[Ff]orbidden: )?User "(?P<subject>[^"]+)" cannot (?P<verb>[a-z*-]+) `
	// Terminals, Events and log shippers cut long messages short, so all after the resource may be missing.
	resourceAndScope = `resource "(?P<resource>[^"]+)"(?P<grouped> in API group "(?P<group>[a-z0-9.*-]*)"(?: ` + scope + `)?)?`
)

var (
	escapedQuote = regexp.MustCompile(`\\+(?:"|u0022|x22)|&quot;|&#34;|[“”]`)

	grammars = []grammar{
		{Authorizer, ` resource "`, regexp.MustCompile(object + refusedTo + resourceAndScope)},
		{Authorizer, ` path "`, regexp.MustCompile(refusedTo + `path "(?P<url>[^"]+)"`)},
		// Before Kubernetes 1.12.
		{Authorizer, `" cannot `, regexp.MustCompile(object + refusedTo + `(?P<legacy>[a-z0-9./-]+) ` + scope)},
		// The kubelet's own authorizer.
		{Authorizer, "(user=", regexp.MustCompile(`Forbidden \(user=(?P<subject>[^,]+), verb=(?P<verb>\w+), ` +
			`resource=(?P<resource>\w+), subresource(?:\(s\))?=\[?(?P<subresource>\w*)`)},
		{Escalation, "not currently held", regexp.MustCompile(object + `forbidden: user "(?P<subject>[^"]+)" \(groups=.*?\) ` +
			`is attempting to grant RBAC permissions not currently held`)},
		{OwnerReference, "cannot set ", regexp.MustCompile(object + `forbidden: cannot set ` +
			`(?:blockOwnerDeletion if an ownerReference refers to a resource you can.{1,6}t set finalizers on|` +
			`an ownerRef on a resource you can.{1,6}t delete)`)},
	}

	informer        = regexp.MustCompile(`(?i)reflector|failed to (list|watch)`)
	otherAuthorizer = regexp.MustCompile(`(?i)^[^:]*(authz|authorizer)|denied by|is denied|denied the request`)
	// Programs add these words to any refusal.
	plainlyDenied = regexp.MustCompile(`(?i)(permission|access)[ _]?(is |was )?denied`)
)

// ByAnotherAuthorizer tells, from the reason that came with a refusal, that no role would change it.
// RBAC gives no reason, or one that starts with its name.
func ByAnotherAuthorizer(subject, reason string) bool {
	if reason == "" || strings.HasPrefix(reason, "RBAC:") {
		return false
	}
	reason = strings.TrimSpace(plainlyDenied.ReplaceAllString(reason, ""))
	return reason != "" && strings.HasPrefix(subject, "system:node:") || otherAuthorizer.MatchString(reason)
}

// FromInformer tells the log line of a list that a watch will follow.
func FromInformer(line string) bool { return informer.MatchString(line) }

// ParseRefusals finds the whole RBAC refusals in a message or a log line, under any quoting.
// Admission, quota and the Node authorizer also say "forbidden", and are not among them.
func ParseRefusals(line string) (found []Refusal) {
	for _, s := range ParseSentences(line) {
		if !s.NoScope {
			found = append(found, s.Refusal)
		}
	}
	return found
}

// ParseSentences is ParseRefusals with those that are cut short too, and with the text of each.
func ParseSentences(line string) (found []Sentence) {
	if !strings.Contains(line, "orbidden") && !strings.Contains(line, " cannot ") {
		return nil
	}
	plain := escapedQuote.ReplaceAllString(line, `"`)
	if strings.Contains(plain, `ser ""`) { // a CSV field
		plain = strings.ReplaceAll(plain, `""`, `"`)
	}
	var all []Sentence
	for _, g := range grammars {
		all = append(all, g.find(plain)...)
	}
	slices.SortStableFunc(all, func(a, b Sentence) int { return cmp.Compare(a.start, b.start) })
	for i, s := range all {
		from, to := 0, len(plain)
		if i > 0 {
			from = min(all[i-1].end, s.start)
		}
		if i+1 < len(all) {
			to = max(all[i+1].start, s.end)
		}
		reason, hasReason := strings.CutPrefix(plain[s.end:to], ": ")
		reason, _, _ = strings.Cut(reason, `"`)
		if s.Class == Authorizer && hasReason && ByAnotherAuthorizer(s.Subject, reason) {
			continue
		}
		s.Text = line
		if len(line) > longestText {
			s.Text = lastWords(plain[from:s.start]) + plain[s.start:s.end] + firstWords(plain[s.end:to])
		}
		found = append(found, s)
	}
	return found
}

// longestText has room for the rules that follow an escalation.
const longestText = 8 << 10

// lastWords and firstWords cut between words, since half a credential would not be known for one.
func lastWords(text string) string {
	const most = 300
	if len(text) <= most {
		return text
	}
	_, words, _ := strings.Cut(text[len(text)-most:], " ")
	return words
}

func firstWords(text string) string {
	if len(text) <= longestText {
		return text
	}
	return text[:max(0, strings.LastIndexByte(text[:longestText], ' '))]
}

func (g grammar) find(line string) (found []Sentence) {
	if !strings.Contains(line, g.words) {
		return nil
	}
	for _, at := range g.pattern.FindAllStringSubmatchIndex(line, -1) {
		field := func(name string) string {
			if i := g.pattern.SubexpIndex(name); i >= 0 && at[2*i] >= 0 {
				return line[at[2*i]:at[2*i+1]]
			}
			return ""
		}
		s := Sentence{Refusal: Refusal{callFrom(field), g.class}, start: at[0], end: at[1]}
		if g.pattern.SubexpIndex("grouped") >= 0 && field("scope") == "" {
			s.NoScope = !strings.HasPrefix(line[s.end:], " at the")
			if field("grouped") == "" {
				_, s.Group, _ = strings.Cut(field("qualified"), ".")
				s.NoScope, s.NoGroup = true, field("qualified") == ""
			}
		}
		found = append(found, s)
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
