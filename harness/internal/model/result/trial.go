package result

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Trial is the answer of verify, fix or bisect. Its verdict counts in place of its runs', some of which must be red.
type Trial struct {
	// Command is empty if the report does not say which it was.
	Command    string          `json:"command,omitempty"`
	Verdict    finding.Verdict `json:"verdict"`
	Conclusion []string        `json:"conclusion"`
	// Runs are the names of its scenarios.
	Runs []string `json:"runs"`
}

// Conclude makes the report that of a trial, whose runs its scenarios are.
func (r *Report) Conclude(command string, verdict finding.Verdict, conclusion []string) {
	t := Trial{Command: command, Verdict: verdict, Conclusion: OrEmpty(conclusion), Runs: []string{}}
	for _, s := range r.Scenarios {
		t.Runs = append(t.Runs, s.Name)
	}
	r.Conclusion, r.Trials = conclusion, []Trial{t}
}

// Outcome is the trial's part of a heading. It holds no text from the file, which Markdown would have to escape.
func (t Trial) Outcome() string {
	switch t.Verdict {
	case finding.Pass:
		return t.Title() + " passed"
	case finding.Fail:
		return t.Title() + " failed"
	}
	return t.Title() + " could not tell"
}

// Title is the command, if it is a known one.
func (t Trial) Title() string {
	if slices.Contains([]string{"verify", "fix", "bisect"}, t.Command) {
		return t.Command
	}
	return "the trial"
}

// Counted gives the scenarios whose own verdicts count: all but the runs of trials.
func (r Report) Counted() []Scenario {
	return slices.DeleteFunc(slices.Clone(r.Scenarios), func(s Scenario) bool {
		return slices.ContainsFunc(r.Trials, func(t Trial) bool { return slices.Contains(t.Runs, s.Name) })
	})
}
