package harness

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

// Report is report.json.
type Report result.Report

// WriteReport writes report.json, junit.xml, summary.md and report.html into a folder.
func WriteReport(dir string, results []Result) (Report, error) {
	r := Report{APIVersion: scenario.APIVersion, Scenarios: results}.Completed()
	return r, r.Write(dir)
}

// Write writes the four reports into a folder. It writes none if a user's file has the name of one.
func (r Report) Write(dir string) error { return outdir.Write(dir, result.Report(r)) }

// ExitCode is that of the command that wrote the report.
func (r Report) ExitCode() int { return result.Report(r).ExitCode() }

// Tally is the report's heading, with a count of each verdict.
func (r Report) Tally() string { return result.Report(r).Tally() }

// Completed adds an error for each planned scenario that has no result.
func (r Report) Completed() Report { return Report(result.Report(r).Completed()) }

// Compare marks what is new, still failing and fixed since the baseline.
func (r Report) Compare(baseline Report) { result.Report(r).Compare(result.Report(baseline)) }

// Conclude lets the answer of verify, fix or bisect decide the report, in place of the verdicts of its runs.
func (r *Report) Conclude(command string, verdict Verdict, conclusion []string) {
	(*result.Report)(r).Conclude(command, verdict, conclusion)
}
