// Package finding holds what a check can find, how much it matters, and how a scenario selects it.
package finding

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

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
	Cause Cause `json:"cause,omitempty"`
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
	Unavailable   Kind = "unavailable"
	DeprecatedAPI Kind = "deprecated-api"
	RemovedAPI    Kind = "removed-api"
	Lost          Kind = "lost"
	APIError      Kind = "api-error"
	Abandoned     Kind = "abandoned"
	HotLoop       Kind = "hot-loop"
	Dangling      Kind = "dangling"
	LogErrors     Kind = "log-errors"
)

// Kinds lists those that a scenario can name.
func Kinds() []Kind {
	return []Kind{
		Denial, Revoked, Unhealthy, Undrainable, Unreachable, UpgradeFailed, Unavailable, DeprecatedAPI, RemovedAPI,
		Lost, APIError, Abandoned, HotLoop, Dangling, LogErrors,
	}
}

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

// Fails reports whether a finding of this status fails the run.
func (s Status) Fails(strict bool) bool {
	return s == Failing || strict && (s == Preexisting || s == Warning)
}

// Change is how a scenario or a finding stands against an earlier report.
type Change string

// The changes.
const (
	New          Change = "new"
	StillFailing Change = "still failing"
	Fixed        Change = "fixed"
)
