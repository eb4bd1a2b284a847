package report

import (
	"fmt"
	"slices"
	"strings"
)

// overall is the verdict of the whole report.
func (r Report) overall() Verdict {
	var verdicts []Verdict
	for _, t := range r.trials() {
		verdicts = append(verdicts, t.Verdict)
	}
	for _, s := range r.counted() {
		verdicts = append(verdicts, s.Verdict)
	}
	if len(r.MissingShards) > 0 {
		verdicts = append(verdicts, Error)
	}
	return worst(verdicts)
}

// worst puts findings before errors: a regression is news, whatever else went wrong. An unknown verdict is an error.
func worst(verdicts []Verdict) Verdict {
	switch {
	case slices.Contains(verdicts, Fail):
		return Fail
	case slices.ContainsFunc(verdicts, func(v Verdict) bool { return v != Pass }):
		return Error
	}
	return Pass
}

// Tally is the report's heading: how each trial ended, a count of the other verdicts, and any shard that is missing.
func (r Report) Tally() string {
	var parts []string
	for _, t := range r.trials() {
		parts = append(parts, t.outcome())
	}
	counted, count := r.counted(), map[Verdict]int{}
	for _, s := range counted {
		count[worst([]Verdict{s.Verdict})]++
	}
	if len(counted) > 0 || parts == nil {
		parts = append(parts, fmt.Sprintf("%d pass, %d fail, %d error", count[Pass], count[Fail], count[Error]))
	}
	for _, shard := range r.MissingShards {
		parts = append(parts, "shard "+shard.String()+" is missing")
	}
	return strings.Join(parts, "; ")
}
