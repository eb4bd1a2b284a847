package result

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// Reproduced heads a scenario that passed by finding the faults that it expects. Its upgrade is a broken one.
const Reproduced = "reproduced"

// Outcome is the verdict as a heading has it.
func (s Scenario) Outcome() string {
	if s.Verdict == finding.Pass && s.Reproduced {
		return Reproduced
	}
	return string(s.Verdict)
}

// Badge is the verdict as a sign and a word, so that no report leans on colour.
func (s Scenario) Badge() string {
	text := cmp.Or(map[string]string{"pass": "✓ pass", "fail": "✗ fail", Reproduced: "= reproduced"}[s.Outcome()], "? error")
	for _, more := range []struct {
		holds bool
		text  string
	}{
		{s.NotRun, "not run"}, {len(s.NotStarted) > 0, AppliedNotStarted}, {len(s.Attempts) > 0, "retried"}, {s.Change != "", string(s.Change)},
	} {
		if more.holds {
			text += ", " + words.Printable(more.text)
		}
	}
	return text
}

// Shown are the findings that explain the verdict.
func (s Scenario) Shown() []finding.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f finding.Finding) bool {
		return !f.Status.Fails(s.Strict) && (s.Verdict != finding.Error || f.Status != finding.Preexisting)
	})
}

// Gist is the first reason that a scenario did not pass.
func (s Scenario) Gist() string {
	var reasons []string
	for _, f := range s.Shown() {
		if len(f.CausedBy) == 0 {
			reasons = append(reasons, f.Message)
		}
	}
	reasons = slices.Concat(s.NotReproduced, reasons, s.Errors)
	if s.Verdict == finding.Error {
		reasons = slices.Concat(s.Errors, reasons)
	}
	first, _, _ := strings.Cut(cmp.Or(reasons...), "\n")
	return words.Printable(first)
}

// FailingFirst orders a copy by how much each finding matters. Within a status, causes stay before their effects.
func FailingFirst(findings []finding.Finding) []finding.Finding {
	order := []finding.Status{finding.Failing, finding.Warning, finding.Preexisting, finding.Allowed, finding.Healed}
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b finding.Finding) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
	return sorted
}
