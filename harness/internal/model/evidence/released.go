package evidence

import "time"

// Evidence from the first release holds some conclusions in place of the samples behind them.
// These types read them. Nothing writes them.

// ReleasedStep is in place of a step's Drains and EndpointSamples.
type ReleasedStep struct {
	Blocks  []Block  `json:"blocks,omitempty"`
	Outages []Outage `json:"outages,omitempty"`
}

// ReleasedUpgrade is in place of an upgrade's UIDs.
type ReleasedUpgrade struct {
	Lost []string `json:"lost,omitempty"`
}

// ReleasedDenial is in place of an observation's Policy.
type ReleasedDenial struct {
	Misbound string `json:"misbound,omitempty"`
}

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

// Outage is how long something was unavailable during a step.
type Outage struct {
	Of       Ref            `json:"of"`
	Duration time.Duration  `json:"nanoseconds"`
	Limit    *time.Duration `json:"limitNanoseconds,omitempty"`
	// Backends are the workloads behind it. Missing means that the cluster has no such thing.
	Backends []Ref `json:"backends,omitempty"`
	Missing  bool  `json:"missing,omitempty"`
}
