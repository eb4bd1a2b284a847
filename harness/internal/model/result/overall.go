package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Overall is the verdict of the whole report.
func (r Report) Overall() finding.Verdict {
	var verdicts []finding.Verdict
	for _, t := range r.Trials {
		verdicts = append(verdicts, t.Verdict)
	}
	for _, s := range r.Counted() {
		verdicts = append(verdicts, s.Verdict)
	}
	if len(r.MissingShards) > 0 {
		verdicts = append(verdicts, finding.Error)
	}
	return Worst(verdicts)
}

// Worst puts findings before errors: a regression is news, whatever else went wrong. An unknown verdict is an error.
func Worst(verdicts []finding.Verdict) finding.Verdict {
	switch {
	case slices.Contains(verdicts, finding.Fail):
		return finding.Fail
	case slices.ContainsFunc(verdicts, func(v finding.Verdict) bool { return v != finding.Pass }):
		return finding.Error
	}
	return finding.Pass
}

// Tally is the report's heading: how each trial ended, a count of the other verdicts, and any shard that is missing.
func (r Report) Tally() string {
	var parts []string
	for _, t := range r.Trials {
		parts = append(parts, t.Outcome())
	}
	counted, count := r.Counted(), map[finding.Verdict]int{}
	for _, s := range counted {
		if s.Outcome() == Reproduced {
			count[Reproduced]++
		} else {
			count[Worst([]finding.Verdict{s.Verdict})]++
		}
	}
	if count[Reproduced] > 0 {
		parts = append(parts, fmt.Sprintf("%d reproduced as expected", count[Reproduced]))
	}
	if len(counted) > 0 || parts == nil {
		parts = append(parts, fmt.Sprintf("%d pass, %d fail, %d error", count[finding.Pass], count[finding.Fail], count[finding.Error]))
	}
	if slices.ContainsFunc(counted, func(s Scenario) bool { return len(s.NotStarted) > 0 }) {
		parts = append(parts, "some releases were "+AppliedNotStarted)
	}
	for _, shard := range r.MissingShards {
		parts = append(parts, "shard "+shard.String()+" is missing")
	}
	return strings.Join(parts, "; ")
}
