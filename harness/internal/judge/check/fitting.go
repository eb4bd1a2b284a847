package check

import (
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// tellOfFitting lists the stand-ins and what was not started. A change that did not run earns no pass, unless the
// scenario accepts that.
func (l *ledger) tellOfFitting(judged *result.Scenario) {
	for _, a := range l.run.Adapted {
		judged.Adapted = append(judged.Adapted, result.Adaptation{Needs: string(a.Needs), Gets: string(a.Gets)})
	}
	for _, need := range l.run.Unmet {
		l.note("%s", need)
	}
	if len(l.run.Steps) == 0 {
		return
	}
	for _, seen := range l.run.NotStarted {
		n := result.NotStarted{
			Name: seen.Name, Why: l.local(string(seen.Why)), Accepted: seen.Accepted, Changed: seen.Changed,
		}
		judged.NotStarted = append(judged.NotStarted, n)
		if n.KeepsFromPassing() {
			l.cannotTell("%s was %s: %s\nto accept that, use --apply-only %[1]s, or applyOnly in a scenario",
				n.Name, result.AppliedNotStarted, n.Why)
		}
	}
}

// lackedImage tells a release that a pull kept from starting, and the run from passing.
func lackedImage(n result.NotStarted) bool {
	return n.KeepsFromPassing() && strings.Contains(n.Why, "ImagePull")
}

// InfrastructureFaultAtStart reports whether the machine may be why a starting stack is unhealthy.
func InfrastructureFaultAtStart(run *evidence.Run) bool {
	step := run.Steps[0]
	nodeIsDown := slices.ContainsFunc(step.Settled.State.Nodes, func(n evidence.Node) bool { return !n.Ready })
	return nodeIsDown || len(step.Settled.Gaps) > 0 || infraFaultOf(run, step) != nil || starvationIn(step) != ""
}
