package evidence

import (
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Calls is what the audit log shows of the pods that still exist, as of At.
type Calls struct {
	At time.Time `json:"at"`
	// Count is of all pods' calls in the run so far.
	Count   int           `json:"count"`
	Failing []FailingCall `json:"failing,omitempty"`
	Reads   []Read        `json:"reads,omitempty"`
	Writes  []Write       `json:"writes,omitempty"`
	Last    []LastCall    `json:"last,omitempty"`
	// Deletions are anybody's, since the last observation.
	Deletions []Deletion `json:"deletions,omitempty"`
}

// FailingCall has failed each time since it last succeeded, other than by RBAC.
type FailingCall struct {
	rbac.Call
	Version string `json:"version"`
	Caller  Caller `json:"caller"`
	Count   int    `json:"count"`
	// Previous is the time of the failure before the last.
	Previous time.Time `json:"previous,omitzero"`
	Last     Answer    `json:"last"`
}

// Read is a pod's lists and watches of a custom resource, in one namespace or in all.
type Read struct {
	Caller    Caller `json:"caller"`
	Group     string `json:"group"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Lists     int    `json:"lists,omitempty"`
	// Watches counts those that are open.
	Watches int `json:"watches,omitempty"`
}

// Write is a pod's updates of one object.
type Write struct {
	rbac.Call
	Caller Caller `json:"caller"`
	Count  int    `json:"count"`
	// Latest holds the times of the last ten.
	Latest []time.Time `json:"latest"`
}

// Deletion is a delete request that succeeded.
type Deletion struct {
	rbac.Call
	// Agent is the program's name in its user agent.
	Agent string `json:"agent,omitempty"`
}
