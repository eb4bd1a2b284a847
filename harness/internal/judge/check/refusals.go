package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// refusals are the ways in which Helm or the API server refuses an object. The first that matches gives the cause.
// Each cause is the one that diff gives when it predicts that refusal.
var refusals = []struct {
	cause   finding.Cause
	pattern *regexp.Regexp
}{
	{finding.StoredVersion, regexp.MustCompile(invalidObject + `.*status\.storedVersions`)},
	{finding.Immutable, regexp.MustCompile(invalidObject + `.*(immutable|(may|can) ?not (be )?change|` +
		`updates to .* forbidden|can ?not be less than)`)},
	{finding.Invalid, regexp.MustCompile(invalidObject)},
	{finding.Invalid, regexp.MustCompile(`failed to create typed patch object \((?P<namespace>[^/]*)/(?P<name>[^;]+); ` +
		`(?:(?P<group>[a-z0-9.-]*)/)?\w+, Kind=(?P<kind>\w+)\)`)},
	{finding.Conflict, regexp.MustCompile(`conflict occurred while applying object (?P<namespace>[^/]*)/(?P<name>\S+) ` +
		`(?P<group>[a-z0-9.-]*)/\w+, Kind=(?P<kind>\w+)`)},
	{finding.NotOwned, regexp.MustCompile(`(?P<kind>\w+) "(?P<name>[^"]+)" in namespace "(?P<namespace>[^"]*)" ` +
		`exists and cannot be imported`)},
	{finding.StoredManifest, regexp.MustCompile(`current release manifest contains removed kubernetes api`)},
	{finding.StaleCRD, regexp.MustCompile(`resource mapping not found for name: "(?P<name>[^"]+)" ` +
		`namespace: "(?P<namespace>[^"]*)".*no matches for kind "(?P<kind>\w+)"`)},
}

const invalidObject = `(?P<kind>[A-Z]\w*)(?:\.(?P<group>[a-z0-9.-]+))? "(?P<name>[^"]+)" is invalid: `

// nameRefusal gives a failed step the cause and the object that its message tells of. Helm lists all the objects
// that it could not update. One that no allowance covers is then named, so that the others cannot excuse it.
func (m *moment) nameRefusal(f *finding.Finding, failure *evidence.Failure) {
	var named []finding.Finding
	for message := range strings.SplitSeq(string(failure.Message), " && ") {
		named = append(named, m.withRefusal(*f, message))
	}
	*f = named[0]
	if notAllowed := slices.DeleteFunc(named, m.useAllowance); len(notAllowed) > 0 {
		*f = notAllowed[0]
	}
}

func (m *moment) isAllowed(f finding.Finding) bool {
	return slices.ContainsFunc(m.run.Allow, func(allowance finding.Matcher) bool { return allowance.Matches(f) })
}

// useAllowance reports whether an allowance matches, and counts that one as used.
func (m *moment) useAllowance(f finding.Finding) bool {
	i := slices.IndexFunc(m.run.Allow, func(allowance finding.Matcher) bool { return allowance.Matches(f) })
	if i >= 0 {
		m.usedAllowances[i] = true
	}
	return i >= 0
}

func (m *moment) withRefusal(f finding.Finding, message string) finding.Finding {
	for _, r := range refusals {
		match := r.pattern.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		field := func(name string) string {
			if i := r.pattern.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		f.Cause = r.cause
		if field("kind") == "" {
			return f
		}
		o := evidence.Object{Group: field("group")}
		o.Kind, o.Namespace, o.Name = field("kind"), field("namespace"), field("name")
		o = m.locate(o, message)
		f.Object, f.Group, f.Namespace = o.String(), o.Group, o.Namespace
		// A CRD's rule that keeps a field from changing may have any words as its message.
		asImmutable := f
		asImmutable.Cause = finding.Immutable
		if o.Custom && f.Cause == finding.Invalid && m.isAllowed(asImmutable) {
			return asImmutable
		}
		return f
	}
	return f
}

// locate finds the namespace of a refused object, which the API server's message leaves out.
func (m *moment) locate(refused evidence.Object, message string) evidence.Object {
	found := refused
	for _, o := range slices.Concat(m.now.Objects, m.before.Objects) {
		isNamesake := o.Kind == refused.Kind && o.Name == refused.Name && cmp.Or(refused.Group, o.Group) == o.Group
		switch {
		case !isNamesake || cmp.Or(refused.Namespace, o.Namespace) != o.Namespace:
		case strings.Contains(message, o.String()):
			return o
		case o.Declared != nil && o.Declared.Component == m.step.Failure.Component:
			found = o
		}
	}
	return found
}
