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

// nameReleases gives each release its own name, if no other has it. Charts choose first.
func (s *revisions) nameReleases(taken map[string]bool) {
	s.names = map[string]string{}
	var charts, others []*release
	for _, t := range slices.Backward(s.trees) {
		for _, rel := range t.releases {
			if _, listed := s.names[rel.id]; listed || rel.isEmpty() {
				continue
			}
			s.names[rel.id] = ""
			if rel.isChart() {
				charts = append(charts, rel)
			} else {
				others = append(others, rel)
			}
		}
	}
	sharing := map[string]int{}
	for _, rel := range charts {
		sharing[rel.name]++
	}
	for _, rel := range slices.Concat(charts, others) {
		choices := []string{rel.name, rel.name + "-manifests"}
		if rel.isPart() {
			choices = []string{rel.name, rel.name + "-resources"}
		} else if rel.isChart() {
			choices = []string{rel.name, cmp.Or(rel.namespace, "default") + "-" + rel.name}
		}
		if rel.isChart() && sharing[rel.name] > 1 {
			choices = choices[1:]
		}
		name, last := choices[0], choices[len(choices)-1]
		for n := 1; taken[name]; n++ {
			name = last
			if n > 1 {
				name = fmt.Sprintf("%s-%d", last, n)
			}
		}
		s.names[rel.id], taken[name] = scenario.SafeName(name), true
	}
}

// aliases gives NAME, NAMESPACE/NAME and KIND/NAME for an id.
func aliases(id string) []string {
	kind, name, _ := strings.Cut(id, " ")
	return []string{path.Base(cmp.Or(name, kind)), name, kind + "/" + path.Base(name)}
}

func (s *revisions) isNamedBy(pattern string, rel *release) bool {
	return rel != nil && (finding.Glob(pattern, append(aliases(rel.id), rel.name, s.names[rel.id])...) ||
		rel.parent != nil && rel.parent.id != rootID && s.isNamedBy(pattern, rel.parent))
}

// matching gives the ids of the releases that the patterns name, and of all that those declare.
func (s *revisions) matching(patterns []scenario.Text, field string, problems *input.Problems) map[string]bool {
	ids := map[string]bool{}
	for _, pattern := range patterns {
		matched := false
		var known []string
		for _, t := range s.trees {
			for _, rel := range t.releases {
				if s.isNamedBy(pattern.Value, rel) {
					ids[rel.id], matched = true, true
				}
				known = append(known, cmp.Or(s.names[rel.id], rel.name))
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
