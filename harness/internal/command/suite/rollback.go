package suite

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const noRollback = "no step upgrades a component, and Kubernetes itself cannot be rolled back"

// addRollbacks serves --rollback. It gives a warning for each scenario that has nothing to roll back.
// If none has anything, the flag would rehearse nothing, which is a problem.
func addRollbacks(scenarios []*scenario.Scenario, problems *input.Problems) map[*scenario.Scenario][]string {
	warnings := map[*scenario.Scenario][]string{}
	for _, s := range scenarios {
		if !s.AddRollback() {
			warnings[s] = []string{"no rollback was rehearsed: " + noRollback}
		}
	}
	if len(warnings) == len(scenarios) {
		for _, s := range scenarios {
			problems.Add(s.Pos, "--rollback: %s", noRollback)
		}
	}
	return warnings
}
