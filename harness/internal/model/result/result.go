// Package result holds the types of report.json.
package result

import (
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Report is report.json.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// Verdict is that of the whole report. Completed and Write set it.
	Verdict   finding.Verdict `json:"verdict,omitempty"`
	Scenarios []Scenario      `json:"scenarios"`
	// Conclusion is the answer of verify, fix or bisect in words. Trials has it with its verdict and its runs.
	Conclusion []string `json:"conclusion,omitempty"`
	Trials     []Trial  `json:"trials,omitempty"`
	Shard      Shard    `json:"shard,omitzero"`
	// Planned holds the scenarios of every shard, so that a merge can tell what is missing.
	Planned       []Planned `json:"planned,omitempty"`
	MissingShards []Shard   `json:"missingShards,omitempty"`
}

// Scenario is the result of one scenario.
type Scenario struct {
	Name       string          `json:"name"`
	File       string          `json:"file"`
	Verdict    finding.Verdict `json:"verdict"`
	Reproduced bool            `json:"reproduced"`
	// Kubernetes is the version that the API server reported last.
	Kubernetes string            `json:"kubernetes"`
	Findings   []finding.Finding `json:"findings"`
	// Errors are why the run cannot vouch for a pass.
	Errors []string `json:"errors"`
	// NotReproduced says how the findings differ from those expected.
	NotReproduced []string `json:"notReproduced"`
	// Notes bear on how far to trust the verdict, and change nothing.
	Notes []string `json:"notes"`
	// Adapted lists what stands in for each thing that the starting stack needs and kind lacks.
	Adapted []Adaptation `json:"adapted,omitempty"`
	// NotStarted lists what was applied with no pods.
	NotStarted []NotStarted      `json:"notStarted,omitempty"`
	Steps      []Step            `json:"steps"`
	Images     map[string]string `json:"images"`
	Strict     bool              `json:"strict"`
	Seconds    float64           `json:"seconds"`
	// Started is when the starting stack's install began. Reports of the first release lack it.
	Started time.Time `json:"started,omitzero"`
	// Checked says what the verdict covers. Reports of the first release lack it.
	Checked Checked `json:"checked,omitzero"`
	// Evidence is a folder, relative to the report.
	Evidence string `json:"evidence"`
	// Of is the scenario's name as it is written, and Matrix holds the values of this cell of it.
	Of     string            `json:"of,omitempty"`
	Matrix map[string]string `json:"matrix,omitempty"`
	// Versions holds those that Kubernetes and each component pass through.
	Versions map[string]string `json:"versions,omitempty"`
	// Differences says what became of each file that differs between two revisions.
	Differences []Difference `json:"differences,omitempty"`
	// Rerun is the command that runs just this one.
	Rerun string `json:"rerun,omitempty"`
	// Attempts are the earlier ones, which ended in an infrastructure error.
	Attempts []Attempt `json:"attempts,omitempty"`
	// NotRun marks a planned scenario that has no result.
	NotRun bool `json:"notRun,omitempty"`
	// MergedFrom is the folder that a merge took the result from, relative to the report.
	MergedFrom string `json:"mergedFrom,omitempty"`
	// Change and Fixed are against a baseline.
	Change   finding.Change    `json:"change,omitempty"`
	Fixed    []finding.Finding `json:"fixed,omitempty"`
	Timeline Timeline          `json:"timeline,omitzero"`
}

// Attempt is a run that was made again.
type Attempt struct {
	Errors   []string `json:"errors"`
	Seconds  float64  `json:"seconds"`
	Evidence string   `json:"evidence"`
}

// Step is the starting stack, or one step that ran.
type Step struct {
	Step    int     `json:"step"`
	Title   string  `json:"title"`
	Seconds float64 `json:"seconds"`
	// Idle components made no write, and so may hide a fault.
	Idle        []string      `json:"idle"`
	Unavailable []Unavailable `json:"unavailable"`
	// Changes is zero for the starting stack.
	Changes Changes `json:"changes,omitzero"`
}

// Unavailable is how long something was out in a step.
type Unavailable struct {
	Object  string  `json:"object"`
	Seconds float64 `json:"seconds"`
	// SecondsInDrain is of requests, which go on through the trial drain.
	SecondsInDrain float64 `json:"secondsInDrain,omitempty"`
}

// ExitCode is that of the command that wrote the report.
func (r Report) ExitCode() int {
	return map[finding.Verdict]int{
		finding.Pass: finding.ExitPass, finding.Fail: finding.ExitFindings, finding.Error: finding.ExitCannotSay,
	}[r.Overall()]
}
