package outdir

import (
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// convertFirstRelease brings a report to today's form as it is read. The first release wrote findings in order of
// time, and the answer of verify, fix or bisect only in words.
func convertFirstRelease(r *result.Report) {
	for i, s := range r.Scenarios {
		r.Scenarios[i].Findings = result.FailingFirst(s.Findings)
	}
	if len(r.Trials) > 0 || len(r.Conclusion) == 0 {
		return
	}
	t := result.Trial{Conclusion: r.Conclusion, Runs: []string{}}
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
	t.Verdict = result.Worst(verdicts)
	// It may also have added the results of run, which are planned, and of check, which has no evidence.
	for _, s := range r.Scenarios {
		planned := slices.ContainsFunc(r.Planned, func(p result.Planned) bool { return p.Name == s.Name })
		if !planned && (s.Name != "check" || s.Evidence != "") {
			t.Runs = append(t.Runs, s.Name)
		}
	}
	r.Trials = []result.Trial{t}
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
