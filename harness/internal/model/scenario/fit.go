package scenario

import (
	"regexp"
)

// IsFitted reports whether a component that may be fitted to kind is.
func (c Component) IsFitted() bool { return c.Fit == nil || *c.Fit }

var kindName = regexp.MustCompile(`^[A-Z][^/]*$`)

// NamesKind tells an entry of applyOnly that is a kind, such as HTTPRoute, from one that is a release.
func NamesKind(entry Text) bool { return kindName.MatchString(entry.Value) }
