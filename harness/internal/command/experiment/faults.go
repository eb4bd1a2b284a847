package experiment

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// expectedFaults are the entries of expect that name a fault, as against something healed or allowed.
func (t *Trial) expectedFaults() []finding.Matcher {
	return slices.DeleteFunc(slices.Clone(t.expect()), func(m finding.Matcher) bool {
		return m.Status != "" && !finding.Status(m.Status).Fails(true)
	})
}

// sought keeps the faults that the scenario expects, or all if it expects none.
func (t *Trial) sought(faults []finding.Finding) []finding.Finding {
	expected := t.expectedFaults()
	return slices.DeleteFunc(slices.Clone(faults), func(f finding.Finding) bool {
		return len(expected) > 0 && !check.Expected(f, expected)
	})
}

// targets gives the causes to follow in a run. If it has none, it says why not to go on.
func (t *Trial) targets(o *outcome) ([]finding.Finding, *Conclusion) {
	targets := roots(t.sought(o.faults))
	switch {
	case len(targets) > 0:
		return targets, nil
	case len(o.result.Errors) > 0:
		return nil, new(conclude(finding.Error, "could not tell whether the fault comes: %s", o.result.Errors[0]))
	}
	c := conclude(finding.Fail, "not reproduced: the scenario is red, but with no fault that it expects")
	c.sayFaults(o.faults)
	return nil, &c
}

func (c *Conclusion) sayFaults(faults []finding.Finding) {
	for _, f := range roots(faults) {
		c.say("  %s", f.Message)
	}
}

// recurring keeps the faults of one run that another run has too.
func recurring(faults, others []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(faults), func(f finding.Finding) bool {
		return !slices.ContainsFunc(others, func(other finding.Finding) bool { return sameFault(f, other) })
	})
}

// definiteCauses rule each other out. Which of the other causes of ill health a run sees is a matter of timing.
var definiteCauses = []finding.Cause{finding.Crashing, finding.CannotStart, finding.CannotCreate, finding.Unschedulable}

// sameFault looks past the id, which is the same for any failure of one step, and any ill health of one object.
func sameFault(a, b finding.Finding) bool {
	switch {
	case a.ID != b.ID:
		return false
	case a.Kind == finding.UpgradeFailed:
		return a.Cause == b.Cause && a.Object == b.Object
	}
	return a.Cause == b.Cause || !slices.Contains(definiteCauses, a.Cause) || !slices.Contains(definiteCauses, b.Cause)
}

// roots are the faults that no other fault caused.
func roots(faults []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(faults), func(f finding.Finding) bool {
		return slices.ContainsFunc(faults, func(cause finding.Finding) bool { return slices.Contains(f.CausedBy, cause.ID) })
	})
}
