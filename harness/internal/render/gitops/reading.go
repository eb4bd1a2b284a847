// Package gitops reads what Flux, Argo CD, kustomize or Helm would deploy from a repository. It picks the releases
// that a change needs, and accounts for every file that differs between two revisions.
package gitops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Reading is what a scenario takes from GitOps trees and Git revisions, and what it does not.
type Reading struct {
	// Releases are in the order of their installation.
	Releases []Listed
	// Notes are sentences about what is left out.
	Notes  []string
	Unread []Unread
	// Differences is filled by Account.
	Differences []result.Difference
	// Cells may be set before Account. A changed file is then covered if any of them covers it.
	Cells []Cell

	*labels
	// components and versions hold what the scenario's entries stand for. Each entry is in one of them.
	components  map[entry]scenario.Component
	versions    map[entry]*Version
	comparisons []*comparison
}

// entry is a component in the starting stack or in an upgrade.
type entry struct {
	step int
	name string
}

// Of gives the releases of a gitops component in a step. For any other it gives nil, and the component with the
// paths of its revision.
func (r *Reading) Of(step int, c scenario.Component) (scenario.Component, *Version) {
	if relocated, ok := r.components[entry{step, c.Name}]; ok {
		return relocated, nil
	}
	return c, r.versions[entry{step, c.Name}]
}

// Listed is one release of a tree.
type Listed struct {
	Name string `json:"name"`
	// Origin is what declares it, such as "HelmRelease traefik/traefik".
	Origin  string `json:"origin"`
	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"`
	// After names the releases that it must follow.
	After   []string `json:"after,omitempty"`
	Changed bool     `json:"changed"`
	// Chosen is true if it is installed for its own sake, and not because another needs it.
	Chosen    bool `json:"chosen"`
	Installed bool `json:"installed"`
	// Partly is true if only some of its objects are installed.
	Partly bool `json:"partly,omitempty"`
	// KindsOnly is true if that is because only its CRDs and classes are needed.
	KindsOnly bool `json:"kindsOnly,omitempty"`

	// Component is the scenario's name for its tree.
	Component string `json:"-"`
	// Affected is true if roles or policies change that act on its pods, and ApplyOnly if the scenario's applyOnly names it.
	Affected  bool `json:"-"`
	ApplyOnly bool `json:"-"`
}

// Unread is a part of a tree whose effect on a cluster is not known.
type Unread struct {
	input.Pos
	// Name is what skip takes.
	Name    string `json:"name"`
	What    string `json:"what"`
	Advice  string `json:"advice"`
	Changed bool   `json:"changed"`
	Skipped bool   `json:"skipped"`

	// isChangeOnly is true if What describes a change that was read, and that no rehearsal would show.
	isChangeOnly bool
	// isLeftOut is true if it belongs to a release that is not installed whole.
	isLeftOut bool
	// cause is the same for all that one remedy would make readable. It may be empty.
	cause string
}

// Refusal names each change that is not covered, and that skip does not accept. Those with one cause share a message.
func (r *Reading) Refusal() error {
	var problems input.Problems
	refused := filter(r.Unread, func(u Unread) bool { return u.Changed && !u.Skipped })
	told := map[string]bool{}
	for _, u := range refused {
		if told[u.cause] {
			continue
		}
		start, what, names := "this change cannot be read, so it is not covered", u.What, []string{u.Name}
		if u.isChangeOnly {
			start = "this change is not covered"
		}
		for _, other := range refused {
			if u.cause != "" && other.cause == u.cause && !slices.Contains(names, other.Name) {
				names, told[u.cause] = append(names, other.Name), true
			}
		}
		if len(names) > 1 {
			what += fmt.Sprintf(", and the same holds for %d more", len(names)-1)
		}
		problems.Add(u.Pos, "%s: %s; %s. %s", start, what, u.Advice, SkipAdvice(names...))
	}
	return problems.Err()
}

// SkipAdvice is a sentence that says how to leave out what these names stand for.
func SkipAdvice(names ...string) string {
	return "To rehearse the rest without it, use --skip " + strings.Join(names, " --skip ") + ", or skip in a scenario"
}

// note adds sentences to Notes, each once.
func (r *Reading) note(sentences ...string) {
	for _, sentence := range sentences {
		if !slices.Contains(r.Notes, sentence) {
			r.Notes = append(r.Notes, sentence)
		}
	}
}

const mostNamed = 20

// noteAll adds a list, unless it is empty.
func (r *Reading) noteAll(what string, names []string) {
	if len(names) > mostNamed {
		names = append(names[:mostNamed:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	if len(names) > 0 {
		r.note(what + ": " + strings.Join(names, ", "))
	}
}

// examplesOfUnread keeps a note short. A large tree has dozens of Secrets that are no part of a change.
const examplesOfUnread = 3

// Limits gives all that is left out or unread, as sentences.
func (r *Reading) Limits() []string {
	type group struct{ start, advice string }
	var groups []group
	things, unnamed := map[group][]string{}, map[group]int{}
	for _, u := range r.Unread {
		g, what := group{"not read: ", u.Advice}, u.What
		if u.isChangeOnly {
			g.start = "not covered: "
		} else if u.Changed {
			what += ", and it changed"
		}
		if things[g] == nil {
			groups = append(groups, g)
		}
		if u.isLeftOut && !u.Changed && len(things[g]) >= examplesOfUnread {
			unnamed[g]++
			continue
		}
		things[g] = append(things[g], fmt.Sprintf("%s (%s)", what, u.Where()))
	}
	lines := slices.Clone(r.Notes)
	for _, g := range groups {
		if unnamed[g] > 0 {
			things[g] = append(things[g], fmt.Sprintf("and %d more in other releases, which list --format json names", unnamed[g]))
		}
		lines = append(lines, g.start+strings.Join(things[g], "; ")+"; "+g.advice)
	}
	return lines
}
