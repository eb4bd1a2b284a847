package gitops

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// nameUnits gives each unit its own name, if no other has it. Charts choose first.
func (s *revisions) nameUnits(taken map[string]bool) {
	s.names = map[string]string{}
	var charts, others []*unit
	for _, t := range slices.Backward(s.trees) {
		for _, u := range t.units {
			if _, listed := s.names[u.id]; listed || u.isEmpty() {
				continue
			}
			s.names[u.id] = ""
			if u.isChart() {
				charts = append(charts, u)
			} else {
				others = append(others, u)
			}
		}
	}
	sharing := map[string]int{}
	for _, u := range charts {
		sharing[u.name]++
	}
	for _, u := range slices.Concat(charts, others) {
		choices := []string{u.name, u.name + "-manifests"}
		if u.isPart() {
			choices = []string{u.name, u.name + "-resources"}
		} else if u.isChart() {
			choices = []string{u.name, cmp.Or(u.namespace, "default") + "-" + u.name}
		}
		if u.isChart() && sharing[u.name] > 1 {
			choices = choices[1:]
		}
		name, last := choices[0], choices[len(choices)-1]
		for n := 1; taken[name]; n++ {
			name = last
			if n > 1 {
				name = fmt.Sprintf("%s-%d", last, n)
			}
		}
		s.names[u.id], taken[name] = scenario.SafeName(name), true
	}
}

// aliases gives NAME, NAMESPACE/NAME and KIND/NAME for an id.
func aliases(id string) []string {
	kind, name, _ := strings.Cut(id, " ")
	return []string{path.Base(cmp.Or(name, kind)), name, kind + "/" + path.Base(name)}
}

func (s *revisions) isNamedBy(pattern string, u *unit) bool {
	return u != nil && (finding.Glob(pattern, append(aliases(u.id), u.name, s.names[u.id])...) ||
		u.parent != nil && u.parent.id != rootID && s.isNamedBy(pattern, u.parent))
}

// matching gives the ids of the units that the patterns name, and of all that those declare.
func (s *revisions) matching(patterns []scenario.Text, field string, problems *input.Problems) map[string]bool {
	ids := map[string]bool{}
	for _, pattern := range patterns {
		matched := false
		var known []string
		for _, t := range s.trees {
			for _, u := range t.units {
				if s.isNamedBy(pattern.Value, u) {
					ids[u.id], matched = true, true
				}
				known = append(known, cmp.Or(s.names[u.id], u.name))
			}
		}
		if !matched && !slices.ContainsFunc(s.trees, func(t *tree) bool { return t.hasOtherThing(pattern, field == "skip") }) {
			known = slices.Compact(slices.Sorted(slices.Values(known)))
			problems.Add(pattern.Pos, "%s %q names no release%s", field, pattern.Value, input.SuggestOrList(pattern.Value, known))
		}
	}
	return ids
}

// hasOtherThing reports whether a pattern names something that is no release, and whose change may be not covered.
func (t *tree) hasOtherThing(pattern scenario.Text, orFile bool) bool {
	for ref := range t.settings {
		if finding.Glob(pattern.Value, aliases(ref.String())...) {
			return true
		}
	}
	if slices.ContainsFunc(t.unread, func(u unread) bool { return u.isNamedBy(pattern) }) {
		return true
	}
	top := cmp.Or(t.files.repositoryRoot, t.files.path)
	return orFile && slices.ContainsFunc(search(top, nil), func(entry input.Entry) bool {
		// Each folder on the way may be a submodule or a link.
		name := below(top, entry.Path)
		return finding.Glob(pattern.Value, append(strings.Split(name, "/"), name)...) || isWithin(pattern.Value, name)
	})
}

func (u unread) isNamedBy(pattern scenario.Text) bool {
	return finding.Glob(pattern.Value, append(aliases(u.id), u.Name)...)
}
