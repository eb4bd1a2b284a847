package gitops

import (
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// flaw is a fault of a tree that belongs to no one release, such as a file that cannot be parsed.
type flaw struct {
	input.Problem
	// id is the same at each revision that has the very same flaw.
	id string
}

func (t *tree) addFlaw(id string, at input.Pos, message string) {
	t.flaws = append(t.flaws, flaw{input.Problem{Pos: at, Message: message}, id})
}

// checkFlaws refuses each, unless every revision has it: a change is not to blame for that.
func (s *revisions) checkFlaws(mayShare bool, problems *input.Problems) {
	for i, t := range s.trees {
		for _, f := range t.flaws {
			lacksIt := func(other *tree) bool {
				return !slices.ContainsFunc(other.flaws, func(same flaw) bool { return same.id == f.id })
			}
			switch {
			case !mayShare || len(s.trees) == 1 || slices.ContainsFunc(s.trees, lacksIt):
				problems.Add(f.Pos, "%s", f.Message)
			case i == len(s.trees)-1:
				firstLine, _, _ := strings.Cut(s.Label(f.Error()), "\n")
				s.reading.note("left as it is, since the old side has this flaw too: " + firstLine)
			}
		}
	}
}
