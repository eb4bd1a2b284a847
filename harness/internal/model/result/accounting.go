package result

import (
	"fmt"
	"strings"
)

// DifferenceState says what became of one difference between two revisions.
type DifferenceState string

// Each difference ends in exactly one of these.
const (
	// Rehearsed is for one that changes the plan.
	Rehearsed DifferenceState = "rehearsed"
	// Harmless is for one that was read, and changes nothing.
	Harmless DifferenceState = "harmless"
	// Elsewhere is for one that nothing under the path can reach.
	Elsewhere DifferenceState = "elsewhere"
	// NotCovered is for any other.
	NotCovered DifferenceState = "not covered"
)

// Difference is a file, a link or a submodule that differs between two revisions.
type Difference struct {
	// Path is from the repository's root.
	Path   string          `json:"path"`
	State  DifferenceState `json:"state"`
	Reason string          `json:"reason"`
	// Releases are those that it changes.
	Releases []string `json:"releases,omitempty"`
	// Skip is the name with which --skip accepts one that is not covered. Accepted is true if it was given.
	Skip     string `json:"skip,omitempty"`
	Accepted bool   `json:"accepted,omitempty"`
}

// CountDifferences gives a line such as "changed files: 1 rehearsed, 2 elsewhere". It is empty if there are none.
func CountDifferences(differences []Difference) string {
	counts := map[DifferenceState]int{}
	for _, d := range differences {
		counts[d.State]++
	}
	var parts []string
	for _, state := range []DifferenceState{Rehearsed, Harmless, Elsewhere, NotCovered} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	if parts == nil {
		return ""
	}
	return "changed files: " + strings.Join(parts, ", ")
}
