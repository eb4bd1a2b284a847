package rbac

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
)

// NameInRule is the name that a rule for the call should be limited to, or "" if there is none.
func (c Call) NameInRule() string {
	// Without its name, a rule to bind, impersonate, sign or get a token would let the subject act as anyone.
	isOrdinary := slices.Contains([]string{"get", "list", "watch", "create", "update", "patch", "delete"}, c.Verb)
	switch {
	case c.Verb == "create" && c.Subresource == "":
		return "" // the authorizer is not told the name
	case isOrdinary && c.FullResource() != "serviceaccounts/token" && isGenerated(c.Name):
		return ""
	case isOrdinary && (isCustomGroup(c.Group) || c.Subresource == "status" || c.Subresource == "finalizers"):
		return "" // a controller acts on every object of its kind, and the next one has another name
	}
	return c.Name
}

var (
	// Kubebuilder writes such a name into a program's source once, for its lease.
	leaderElectionID = regexp.MustCompile(`^[0-9a-f]{8}(\.[a-z0-9-]+)+\.[a-z]+$`)
	helmRevision     = regexp.MustCompile(`^sh\.helm\.release\.v1\.`)
	// Hexadecimal, as in a UUID, a digest or a timestamp; Kubernetes' and kustomize's suffixes; base32.
	generatedPart = regexp.MustCompile(`^([0-9a-f]{7,}|[b-df-hj-np-tv-xz24-9]{5}|[b-df-hj-np-tv-xz24-9]{8,10}|[a-z2-7]{26})$|` +
		`^[a-z0-9]*\d[a-z]+\d[a-z0-9]{12,}$|[0-9a-f]{16}`)
	// The longer suffixes may have no digit, and no word is so long without a vowel.
	consonants    = regexp.MustCompile(`^[b-df-hj-np-tv-xz]{9,10}$`)
	nameSeparator = regexp.MustCompile(`[-._:]`)
)

func isCustomGroup(group string) bool {
	isOwn := scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
	return !isOwn
}

// isGenerated reports whether a name holds a UUID, a hash or a random suffix, and so will differ next time.
func isGenerated(name string) bool {
	if leaderElectionID.MatchString(name) {
		return false
	}
	isRandom := func(part string) bool {
		return strings.ContainsAny(part, "0123456789") && generatedPart.MatchString(part) || consonants.MatchString(part)
	}
	return helmRevision.MatchString(name) || slices.ContainsFunc(nameSeparator.Split(strings.ToLower(name), -1), isRandom)
}
