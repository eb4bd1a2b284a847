package result

import (
	"fmt"
	"strings"
)

// Adaptation is something that the starting stack needs and kind lacks, with what stands in for it.
type Adaptation struct {
	Needs string `json:"needs"`
	Gets  string `json:"gets"`
}

func (a Adaptation) String() string { return a.Needs + " → " + a.Gets }

// AppliedNotStarted is what a result's first line says of a release whose pods did not run.
const AppliedNotStarted = "applied, not started"

// NotStarted is a release that was applied with no pods, or a kind that had no controller and whose objects changed.
type NotStarted struct {
	Name string `json:"name"`
	Why  string `json:"why"`
	// Accepted is true if applyOnly names it.
	Accepted bool `json:"accepted"`
	// Changed is true if it is a part of the change.
	Changed bool `json:"changed"`
}

// KeepsFromPassing reports whether the run cannot vouch for a pass without it.
func (n NotStarted) KeepsFromPassing() bool { return n.Changed && !n.Accepted }

// Unstarted names the first few of those that were not started.
func (s Scenario) Unstarted() string {
	const mostNamed = 3
	var names []string
	for _, n := range s.NotStarted[:min(mostNamed, len(s.NotStarted))] {
		names = append(names, n.Name)
	}
	if more := len(s.NotStarted) - mostNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return AppliedNotStarted + " (" + strings.Join(names, ", ") + ")"
}
