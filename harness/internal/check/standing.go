package check

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Denials judges denials that have no run around them, and so no starting stack to excuse them.
func Denials(denials []evidence.Denial, allow []scenario.Matcher) []report.Finding {
	l := newLedger(&evidence.Run{Allow: allow, NoBaseline: true})
	names := map[rbac.Call][]string{}
	for _, d := range denials {
		names[Lasting(d, "")] = union(names[Lasting(d, "")], []string{d.Name})
	}
	for _, s := range l.denials(0, &evidence.Observation{Denials: denials}) {
		// With no next run to compare, a name that Kubernetes generated is still worth telling.
		if only := names[s.Call]; len(only) == 1 {
			s.Name = only[0]
			s.Message = denialMessage(s.Finding)
		}
		l.record(s.Finding)
	}
	return l.list()
}

// Since gives the findings of a step and those after it, whether or not an earlier step had them too.
func Since(run *evidence.Run, step int) []report.Finding {
	l := newLedger(run)
	for _, s := range run.Steps {
		l.step(s)
		if s.Index < step {
			l.findings = nil
			clear(l.byID)
		}
	}
	return l.list()
}

// Faults gives the findings that make a run red: those that fail it, and those that it expects and does not excuse.
func Faults(findings []report.Finding, expect []scenario.Matcher, strict bool) []report.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool {
		return !f.Status.Fails(strict || Expected(f, expect))
	})
}

// Expected tells whether an entry matches the finding, in whichever step it came.
func Expected(f report.Finding, expect []scenario.Matcher) bool {
	return slices.ContainsFunc(expect, func(m scenario.Matcher) bool {
		m.Step = nil
		return Matches(m, f)
	})
}
