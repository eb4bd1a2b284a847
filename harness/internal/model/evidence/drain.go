package evidence

import "time"

// DrainKind is how far a drain went.
type DrainKind string

// The kinds of drain.
const (
	// DryRun asks for evictions as dry runs, and cordons nothing.
	DryRun DrainKind = "dry-run"
	// Cordon cordons a node, and asks for evictions as dry runs.
	Cordon DrainKind = "cordon"
	// Trial cordons a node and evicts its pods, after a step.
	Trial DrainKind = "trial"
	// Roll does the same as part of a Kubernetes upgrade.
	Roll DrainKind = "roll"
)

// Drain is the evictions that were asked for together, and the answers.
type Drain struct {
	Window
	Kind DrainKind `json:"kind"`
	// Node is empty for a DryRun, which covers them all.
	Node      string     `json:"node,omitempty"`
	Evictions []Eviction `json:"evictions,omitempty"`
	// Returned are the replacements of pinned pods that the drain put back on the cordoned node.
	Returned []Caller `json:"returned,omitempty"`
	// Last is the cluster when the drain gave up on some pods. It is nil if all went, or if the run ended first.
	Last *State `json:"last,omitempty"`
	// TimedOut is true if the drain gave up at the step's timeout.
	TimedOut bool `json:"timedOut,omitempty"`
	// Diagnosed stands in for Last in converted evidence, which has the blocks and not the sample behind them.
	Diagnosed []Block `json:"-"`
}

// Eviction is one pod's part in a drain.
type Eviction struct {
	Pod    Caller `json:"pod"`
	DryRun bool   `json:"dryRun,omitempty"`
	// Pinned is true if kind's storage ties the pod to its node.
	Pinned bool `json:"pinned,omitempty"`
	// Answer is the last. It is zero if the pod went before anything was asked.
	Answer Answer `json:"answer,omitzero"`
	// Gone is when a sample first lacked the pod.
	Gone time.Time `json:"gone,omitzero"`
}

// Answer is the API server's answer to a call of the run's own.
type Answer struct {
	At time.Time `json:"at"`
	// Code is the HTTP status, or 0 if none came.
	Code int32 `json:"code"`
	// Causes are the types of the status's causes, such as DisruptionBudget.
	Causes  []string       `json:"causes,omitempty"`
	Message UnscrubbedText `json:"message,omitempty"`
}

// OK reports whether the call succeeded.
func (a Answer) OK() bool { return a.Code/100 == 2 }

// Block is an eviction that the API server refused, and would go on refusing.
type Block struct {
	At      time.Time `json:"at"`
	Node    string    `json:"node"`
	Pod     Ref       `json:"pod"`
	Budgets []Ref     `json:"budgets,omitempty"`
	// Workloads own the pods that the budgets cover.
	Workloads []Ref          `json:"workloads,omitempty"`
	Cause     string         `json:"cause"`
	Message   UnscrubbedText `json:"message"`
	// Roll marks a node roll that the scenario asked for, as against a trial.
	Roll bool `json:"roll,omitempty"`
}
