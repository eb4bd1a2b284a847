package scenario

import (
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// only keeps the scenarios that any filter selects. A filter is a list of terms that must all hold.
func only(all []*Scenario, filters []string, problems *input.Problems) []*Scenario {
	if len(filters) == 0 {
		return all
	}
	var names []string
	for _, s := range all {
		names = append(names, s.Name.Value, s.Base)
	}
	holds := func(s *Scenario, term string) bool {
		if variable, pattern, ok := strings.Cut(term, "="); ok {
			value, has := s.Cell[variable]
			return has && finding.Glob(pattern, value)
		} else if !slices.Contains(names, term) && !strings.Contains(term, "*") {
			term = "*" + term + "*"
		}
		return finding.Glob(term, s.Name.Value, s.Base)
	}
	chosen := map[*Scenario]bool{}
	for _, filter := range filters {
		matched := false
		for _, s := range all {
			if !slices.ContainsFunc(strings.Split(filter, ","), func(term string) bool { return !holds(s, strings.TrimSpace(term)) }) {
				chosen[s], matched = true, true
			}
		}
		if !matched && len(*problems) == 0 {
			problems.Add(input.Pos{}, "--only %s selects no scenario%s", filter, input.Suggest(filter, names))
		}
	}
	return slices.DeleteFunc(all, func(s *Scenario) bool { return !chosen[s] })
}
