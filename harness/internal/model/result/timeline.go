package result

// Timeline is a run on one axis, in seconds from the start of its starting stack.
type Timeline struct {
	Seconds float64 `json:"seconds"`
	Lanes   []Lane  `json:"lanes,omitempty"`
}

// The kinds of lane.
const (
	StepsLane     = "steps"
	APIServerLane = "api-server"
	DenialLane    = "denial"
	WorkloadLane  = "workload"
	EvictionLane  = "eviction"
	DrainLane     = "drain"
	RequestLane   = "request"
)

// Lane is one row.
type Lane struct {
	Kind  string `json:"kind"`
	Label string `json:"label"`
	// Involved lanes belong to a finding, or to one of the scenario's components.
	Involved bool   `json:"involved,omitempty"`
	Marks    []Mark `json:"marks,omitempty"`
}

// Mark is a moment, or a stretch of time.
type Mark struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	State string  `json:"state"`
	Text  string  `json:"text"`
}
