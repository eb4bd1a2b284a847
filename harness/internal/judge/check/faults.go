package check

import (
	"cmp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Denials judges denials that have no run around them, and so no starting stack to excuse them.
func Denials(all []evidence.Denial, allow []finding.Matcher) []finding.Finding {
	l := newLedger(&evidence.Run{Allow: allow, NoBaseline: true})
	l.judgeStep(evidence.Step{Settled: &evidence.Observation{Denials: all}})
	names := map[rbac.Call][]string{}
	for _, d := range all {
		call := StableCall(d, "")
		names[call] = append(names[call], d.Name)
	}
	for _, f := range l.findings {
		// With no next run to compare, a name that Kubernetes generated is still worth telling.
		if only := union(names[f.Call], nil); len(only) == 1 {
			f.Name = only[0]
			f.Message = denialMessage(f)
		}
	}
	return l.list()
}

// Tolerance gives a test for the denials that would not fail the run's last step: they are allowed,
// or the starting stack lived with them. It is the rule that Judge uses.
func Tolerance(run *evidence.Run) func(evidence.Denial) bool {
	l := newLedger(run)
	l.judgeStep(run.Steps[0])
	step := len(run.Steps) - 1
	return func(d evidence.Denial) bool {
		f := l.denialFinding(step, d)
		f.Count = d.Count
		f.Message = denialMessage(f)
		l.grade(f)
		return !IsRBACDenial(d) || f.Status != finding.Failing || IsOnlyARisk(d)
	}
}

// Recovering names what is broken in a candidate observation of the run's last step, and may yet recover by itself:
// it is new, and nothing lasting explains it.
func Recovering(run *evidence.Run, seen *evidence.Observation) (messages []string) {
	l := judgeWith(run, seen)
	for _, f := range l.recoverable {
		if len(f.CausedBy) == 0 && (f.Status == finding.Failing || l.isBaseline(f.Step)) {
			messages = append(messages, cmp.Or(f.Object, f.Action()))
		}
	}
	return messages
}

// judgeWith judges a run as if its last step had been observed so.
func judgeWith(run *evidence.Run, seen *evidence.Observation) *ledger {
	candidate := *run
	candidate.Steps = slices.Clone(run.Steps)
	last := &candidate.Steps[len(candidate.Steps)-1]
	if last.Settled == nil {
		last.Settled = seen
	} else {
		last.Drained = seen
	}
	l := newLedger(&candidate)
	for _, s := range candidate.Steps {
		l.judgeStep(s)
	}
	return l
}

// Since gives the findings of a step and those after it, whether or not an earlier step had them too.
func Since(run *evidence.Run, step int) []finding.Finding {
	l := newLedger(run)
	for _, s := range run.Steps {
		l.judgeStep(s)
		if s.Index < step {
			l.findings = nil
			clear(l.byID)
			clear(l.crashLoops)
		}
	}
	return l.list()
}

// Faults gives the findings that make a run red: those that fail it, and those that it expects and does not excuse.
func Faults(findings []finding.Finding, expect []finding.Matcher, strict bool) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return !f.Status.Fails(strict || Expected(f, expect))
	})
}

// Expected reports whether an entry matches the finding, in whichever step it came.
func Expected(f finding.Finding, expect []finding.Matcher) bool {
	return slices.ContainsFunc(expect, func(m finding.Matcher) bool {
		m.Step = nil
		return m.Matches(f)
	})
}
