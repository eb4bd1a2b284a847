package result

// Checked says what a verdict covers.
type Checked struct {
	Checks   []Coverage `json:"checks,omitempty"`
	Watched  []Watched  `json:"watched,omitempty"`
	Requests []Requests `json:"requests,omitempty"`
	// Workloads are those that a step created or changed.
	Workloads []Workload `json:"workloads,omitempty"`
}

// Workload counts what one was seen to do after a step. If every count is 0, all that is known is whether its pods are Ready.
type Workload struct {
	Step     int    `json:"step"`
	Workload string `json:"workload"`
	// Routes counts the routes and declared requests that were answered through it or by it.
	Routes int `json:"routes"`
	// Ports counts the Services' ports on which it answered a GET.
	Ports int `json:"ports"`
	// Files counts the files from before the step that it still uses. Of a large volume, only a sample is looked at.
	Files int `json:"files"`
	// FreshObjects counts the new custom objects that turned Ready, of the kinds that it watches.
	FreshObjects int `json:"freshObjects"`
	// Tests counts its chart's tests that passed.
	Tests int `json:"tests"`
}

// Coverage is what the checks of one area looked at.
type Coverage struct {
	Check string `json:"check"`
	// Counts is by the name of what was counted, such as pods.
	Counts map[string]int `json:"counts"`
	Unseen []string       `json:"unseen"`
}

// Watched is how long a step was watched before its drain. A fault that comes later is not seen.
type Watched struct {
	Step    int     `json:"step"`
	Seconds float64 `json:"seconds"`
	// SecondsAfterReady is the part after the last change in any pod's readiness.
	SecondsAfterReady float64 `json:"secondsAfterReady"`
}

// Requests sums up one of the scenario's requests, over all steps and drains.
type Requests struct {
	Request string `json:"request"`
	Sent    int    `json:"sent"`
	Failed  int    `json:"failed"`
	// Failures counts the failed requests by what they got, such as "404 Not Found" or "no answer".
	Failures   map[string]int `json:"failures,omitempty"`
	FailsAtEnd bool           `json:"failsAtEnd"`
}
