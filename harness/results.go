package harness

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// The parts of a report.
type (
	// Shard is one of several runs that share out the scenarios. The zero Shard is a whole run.
	Shard = result.Shard
	// Planned is a scenario that some shard is to run.
	Planned = result.Planned
	// TrialResult is the answer of verify, fix or bisect, as a report has it.
	TrialResult = result.Trial
)

// The parts of a result.
type (
	// Result is one scenario's part of a Report.
	Result = result.Scenario
	// Step is the starting stack, or one step that ran.
	Step = result.Step
	// Unavailable is how long something was out in a step.
	Unavailable = result.Unavailable
	// Changes is what a step did to the cluster.
	Changes = result.Changes
	// ImageChange is an image that gave way to another in a step.
	ImageChange = result.ImageChange
	// TakenAway is a permission that a step took away.
	TakenAway = rbac.TakenAway
	// Checked says what a verdict covers.
	Checked = result.Checked
	// Coverage is what the checks of one area looked at.
	Coverage = result.Coverage
	// Workload counts what a changed workload was seen to do.
	Workload = result.Workload
	// Adaptation is a stand-in for something that kind lacks.
	Adaptation = result.Adaptation
	// NotStarted is a release that was applied with no pods.
	NotStarted = result.NotStarted
	// Difference is a file that differs between two revisions.
	Difference = result.Difference
	// DifferenceState says what became of a Difference.
	DifferenceState = result.DifferenceState
	// Watched is how long a step was watched.
	Watched = result.Watched
	// Requests sums up one of the scenario's requests.
	Requests = result.Requests
	// Attempt is a run that was made again after an infrastructure error.
	Attempt = result.Attempt
	// Timeline is a run on one axis of time.
	Timeline = result.Timeline
	// Lane is one row of a Timeline.
	Lane = result.Lane
	// Mark is a moment, or a stretch of time, in a Lane.
	Mark = result.Mark
	// Finding is one fault, or one thing that looked like one.
	Finding = finding.Finding
	// Call is what the authorizer is asked about.
	Call = rbac.Call
)

// Verdict is Pass, Fail or Error.
type Verdict = finding.Verdict

// The verdicts.
const (
	Pass  = finding.Pass
	Fail  = finding.Fail
	Error = finding.Error
)

// Kind is what a finding is about. Later releases add more.
type Kind = finding.Kind

// The kinds of finding.
const (
	KindDenial        = finding.Denial
	KindRevoked       = finding.Revoked
	KindUnhealthy     = finding.Unhealthy
	KindUndrainable   = finding.Undrainable
	KindUnreachable   = finding.Unreachable
	KindUpgradeFailed = finding.UpgradeFailed
	KindUnavailable   = finding.Unavailable
	KindDeprecatedAPI = finding.DeprecatedAPI
	KindRemovedAPI    = finding.RemovedAPI
	KindLost          = finding.Lost
	KindAPIError      = finding.APIError
	KindAbandoned     = finding.Abandoned
	KindHotLoop       = finding.HotLoop
	KindDangling      = finding.Dangling
	KindLogErrors     = finding.LogErrors
)

// Status is how much a finding matters.
type Status = finding.Status

// The statuses.
const (
	StatusFailing     = finding.Failing
	StatusHealed      = finding.Healed
	StatusPreexisting = finding.Preexisting
	StatusAllowed     = finding.Allowed
	StatusWarning     = finding.Warning
)

// Change is how a result or a finding stands against a baseline.
type Change = finding.Change

// The changes.
const (
	ChangeNew          = finding.New
	ChangeStillFailing = finding.StillFailing
	ChangeFixed        = finding.Fixed
)
