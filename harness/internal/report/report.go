// Package report is the format of results, and the ways to write them.
package report

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// Report is report.json.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// Verdict is that of the whole report. Completed and Write set it.
	Verdict   Verdict    `json:"verdict,omitempty"`
	Scenarios []Scenario `json:"scenarios"`
	// Conclusion is the answer of verify, fix or bisect in words. Trials has it with its verdict and its runs.
	Conclusion []string `json:"conclusion,omitempty"`
	Trials     []Trial  `json:"trials,omitempty"`
	Shard      Shard    `json:"shard,omitzero"`
	// Planned holds the scenarios of every shard, so that a merge can tell what is missing.
	Planned       []Planned `json:"planned,omitempty"`
	MissingShards []Shard   `json:"missingShards,omitempty"`
}

// Verdict is a scenario's result.
type Verdict string

// The verdicts.
const (
	Pass  Verdict = "pass"
	Fail  Verdict = "fail"
	Error Verdict = "error"
)

// Scenario is the result of one scenario.
type Scenario struct {
	Name       string  `json:"name"`
	File       string  `json:"file"`
	Verdict    Verdict `json:"verdict"`
	Reproduced bool    `json:"reproduced"`
	// Kubernetes is the version that the API server reported last.
	Kubernetes string    `json:"kubernetes"`
	Findings   []Finding `json:"findings"`
	// Errors are why the run cannot vouch for a pass.
	Errors []string `json:"errors"`
	// NotReproduced says how the findings differ from those expected.
	NotReproduced []string `json:"notReproduced"`
	// Notes bear on how far to trust the verdict, and change nothing.
	Notes   []string          `json:"notes"`
	Steps   []Step            `json:"steps"`
	Images  map[string]string `json:"images"`
	Strict  bool              `json:"strict"`
	Seconds float64           `json:"seconds"`
	// Evidence is a folder, relative to the report.
	Evidence string `json:"evidence"`
	// Of is the scenario's name as it is written, and Matrix holds the values of this cell of it.
	Of     string            `json:"of,omitempty"`
	Matrix map[string]string `json:"matrix,omitempty"`
	// Versions holds those that Kubernetes and each component pass through.
	Versions map[string]string `json:"versions,omitempty"`
	// Rerun is the command that runs just this one.
	Rerun string `json:"rerun,omitempty"`
	// Attempts are the earlier ones, which ended in an infrastructure error.
	Attempts []Attempt `json:"attempts,omitempty"`
	// NotRun marks a planned scenario that has no result.
	NotRun bool `json:"notRun,omitempty"`
	// MergedFrom is the folder that a merge took the result from, relative to the report.
	MergedFrom string `json:"mergedFrom,omitempty"`
	// Change and Fixed are against a baseline.
	Change   Change    `json:"change,omitempty"`
	Fixed    []Finding `json:"fixed,omitempty"`
	Timeline Timeline  `json:"timeline,omitzero"`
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
}

// Unavailable is how long something was out in a step.
type Unavailable struct {
	Object  string  `json:"object"`
	Seconds float64 `json:"seconds"`
}

// Kind is a kind of finding. Readers must tolerate others.
type Kind string

// The kinds.
const (
	Denial        Kind = "denial"
	Revoked       Kind = "revoked"
	Unhealthy     Kind = "unhealthy"
	Undrainable   Kind = "undrainable"
	Unreachable   Kind = "unreachable"
	UpgradeFailed Kind = "upgrade-failed"
	TooLongOut    Kind = "unavailable"
	DeprecatedAPI Kind = "deprecated-api"
	RemovedAPI    Kind = "removed-api"
)

// Status is how much a finding matters.
type Status string

// The statuses.
const (
	Failing     Status = "failing"
	Healed      Status = "healed"
	Preexisting Status = "preexisting"
	Allowed     Status = "allowed"
	Warning     Status = "warning"
)

// Fails tells whether a finding of this status fails the run.
func (s Status) Fails(strict bool) bool {
	return s == Failing || strict && (s == Preexisting || s == Warning)
}

// Finding is one fault, or one thing that looked like one.
type Finding struct {
	ID       string   `json:"id"`
	Kind     Kind     `json:"kind"`
	Status   Status   `json:"status"`
	Step     int      `json:"step"`
	Message  string   `json:"message"`
	CausedBy []string `json:"causedBy"`
	// Call is the denied call. Other kinds set its Namespace and Name to their object's.
	rbac.Call
	Count int      `json:"count"`
	Pods  []string `json:"pods"`
	// Object is "Kind namespace/name".
	Object string `json:"object,omitempty"`
	// Cause is one word for why, such as crashing or overlapping-budgets.
	Cause string `json:"cause,omitempty"`
	// Quote is what the user would have seen: a log line, or the API server's message.
	Quote string `json:"quote,omitempty"`
	// Rule would allow a denied call.
	Rule *rbacv1.PolicyRule `json:"rule,omitempty"`
	// Advice is what to change, where a rule is not the answer.
	Advice string `json:"advice,omitempty"`
	// Reason is the allowance's.
	Reason string `json:"reason,omitempty"`
	// Change is against a baseline.
	Change Change `json:"change,omitempty"`
}

// Exit codes of the command.
const (
	ExitPass      = 0
	ExitFindings  = 1
	ExitBadInput  = 2
	ExitCannotSay = 3
)

// ExitCode is that of the command that wrote the report.
func (r Report) ExitCode() int {
	return map[Verdict]int{Pass: ExitPass, Fail: ExitFindings, Error: ExitCannotSay}[r.overall()]
}

// ExitCode is that of a command with this one verdict.
func (v Verdict) ExitCode() int { return Report{Scenarios: []Scenario{{Verdict: v}}}.ExitCode() }
