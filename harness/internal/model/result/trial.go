package result

import (
	"slices"
	"strings"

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

// AllTrials also understands the first release's reports, which have a conclusion only in words.
func (r Report) AllTrials() []Trial {
	if len(r.Trials) > 0 || len(r.Conclusion) == 0 {
		return r.Trials
	}
	t := Trial{Conclusion: r.Conclusion, Runs: []string{}}
	var verdicts []finding.Verdict
	// A merge may have joined several conclusions.
	for i, line := range r.Conclusion {
		command, verdict := releasedWording(line)
		if i == 0 {
			t.Command = command
		}
		if i == 0 || verdict != "" {
			verdicts = append(verdicts, verdict)
		}
	}
	t.Verdict = worst(verdicts)
	// It may also have added the results of run, which are planned, and of check, which has no evidence.
	for _, s := range r.Scenarios {
		planned := slices.ContainsFunc(r.Planned, func(p Planned) bool { return p.Name == s.Name })
		if !planned && (s.Name != "check" || s.Evidence != "") {
			t.Runs = append(t.Runs, s.Name)
		}
	}
	return []Trial{t}
}

// releasedWording reads the first line of a conclusion of the first release. New wording does not belong here.
func releasedWording(line string) (command string, verdict finding.Verdict) {
	for _, w := range []struct {
		prefix, command string
		verdict         finding.Verdict
	}{
		{"verified: ", "verify", finding.Pass},
		{"fixed: ", "fix", finding.Pass},
		{"culprit: ", "bisect", finding.Pass},
		{"first bad: ", "bisect", finding.Pass},
		{"the scenario was never red", "", finding.Fail},
		{"not verified: ", "", finding.Fail},
		{"no grant mends this", "fix", finding.Fail},
		{"not fixed: ", "fix", finding.Fail},
		{"no upgrade is to blame", "bisect", finding.Fail},
		{"no version is to blame", "bisect", finding.Fail},
		{"could not ", "", finding.Error},
		{"red without the fix, but could not tell", "", finding.Error},
		{"the run ended before a fix", "fix", finding.Error},
	} {
		if strings.HasPrefix(line, w.prefix) {
			return w.command, w.verdict
		}
	}
	return "", ""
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
	trials := r.AllTrials()
	return slices.DeleteFunc(slices.Clone(r.Scenarios), func(s Scenario) bool {
		return slices.ContainsFunc(trials, func(t Trial) bool { return slices.Contains(t.Runs, s.Name) })
	})
}
