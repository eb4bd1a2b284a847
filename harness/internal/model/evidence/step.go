package evidence

import "time"

// The actions that the checks tell from the others. Any other has the name of its field in a scenario.
const (
	StartingStack     = "install"
	KubernetesUpgrade = "kubernetes"
	Command           = "run"
)

// Step is the starting stack or one step.
type Step struct {
	Window
	Index  int    `json:"index"`
	Title  string `json:"title"`
	Action string `json:"action,omitempty"`
	// Failure is why the step's own action failed.
	Failure *Failure `json:"failure,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Settled is the cluster at the step's end. Drained is the same after the cordons, if there were any.
	Settled *Observation `json:"settled,omitempty"`
	Drained *Observation `json:"drained,omitempty"`
	Drains  []Drain      `json:"drains,omitempty"`
	// Finished is true if the step got through its drains.
	Finished bool `json:"finished,omitempty"`
	// EndpointSamples run from before the action until the step had settled.
	EndpointSamples []EndpointSample `json:"endpointSamples,omitempty"`
	// Workloads maps each component to the workloads that it renders.
	Workloads map[string][]Ref `json:"workloads,omitempty"`
	// Installed names the components that it installed, upgraded or removed.
	Installed []string `json:"installed,omitempty"`
	// Named are the objects that it names for deletion, by themselves or as a component that it removes.
	Named    []Key     `json:"named,omitempty"`
	CronRuns []CronRun `json:"cronRuns,omitempty"`
	// Exercises is nil if the step made no copy and ran no test.
	Exercises *Exercises `json:"exercises,omitempty"`
	// SameValues names the charts that it upgraded with their values unchanged.
	SameValues []string `json:"sameValues,omitempty"`
	// Cleanup follows the deletion of the scenario's custom objects, after the last step.
	Cleanup *Observation `json:"cleanup,omitempty"`
	// InfraFault ended the step.
	InfraFault *InfraFault `json:"upset,omitempty"`
}

// Observations gives those that were made.
func (s Step) Observations() (made []*Observation) {
	for _, o := range []*Observation{s.Settled, s.Drained} {
		if o != nil {
			made = append(made, o)
		}
	}
	return made
}

// InfraFault is a fault of the machine, or an interrupt. Whatever was seen after Since may be its doing.
type InfraFault struct {
	Since time.Time      `json:"since"`
	What  UnscrubbedText `json:"what"`
}

// Failure is an action that failed.
type Failure struct {
	// Component is empty when the action is not a component's.
	Component string         `json:"component,omitempty"`
	Message   UnscrubbedText `json:"message"`
	// Hooks are the chart's, whose pods may explain the failure.
	Hooks []Ref `json:"hooks,omitempty"`
	// Unready are the pods that were not Ready when it failed.
	Unready []Pod `json:"unready,omitempty"`
}

// Upgrade is what shows that an upgrade happened.
type Upgrade struct {
	// Compares is true if the upgrade is between two revisions, and so may rightly change nothing.
	Compares bool `json:"compares,omitempty"`
	// Changed maps each component to how many of its objects were created, changed or removed.
	Changed map[string]int `json:"changed,omitempty"`
	// Want holds the images that each upgraded workload must run.
	Want []WantedImages `json:"want,omitempty"`
	// Kubernetes is the version that the API servers and kubelets must report.
	Kubernetes string `json:"kubernetes,omitempty"`
	// APIServers maps each control plane to what its API server reported.
	APIServers map[string]string `json:"apiServers,omitempty"`
	// UIDsBefore and UIDsAfter are those of the installed objects, around a Kubernetes upgrade.
	UIDsBefore map[string]string `json:"uidsBefore,omitempty"`
	UIDsAfter  map[string]string `json:"uidsAfter,omitempty"`
}

// WantedImages is what a workload was rendered with.
type WantedImages struct {
	Workload Ref      `json:"workload"`
	Images   []string `json:"images"`
}

// CronRun is one run of a CronJob, which the step started.
type CronRun struct {
	CronJob Ref `json:"cronJob"`
	// Job and Pods are as they were at its end, or when the step stopped waiting.
	Job  Workload `json:"job"`
	Pods []Pod    `json:"pods,omitempty"`
	// Created is the answer to the Job's creation.
	Created Answer `json:"created"`
}

// Availability is something that the scenario asks to have timed.
type Availability struct {
	Of    Ref            `json:"of"`
	Limit *time.Duration `json:"limitNanoseconds,omitempty"`
	// Request is sent through the Service. Without one, its endpoints are counted.
	Request    *Request       `json:"request,omitempty"`
	DrainLimit *time.Duration `json:"drainLimitNanoseconds,omitempty"`
}

// APIServer stands for the API server among the things that are timed.
var APIServer = Ref{Kind: "APIServer", Name: "kubernetes"}

// EndpointSample says what was available. Of several equal samples in a row, the first and the last are kept.
type EndpointSample struct {
	At time.Time `json:"at"`
	// Answered is true if the API server answered. If it did not, nothing else is known.
	Answered  bool  `json:"answered"`
	Available []Ref `json:"available,omitempty"`
}
