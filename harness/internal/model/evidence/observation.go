package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Observation is the cluster at one moment, and what happened since the last one.
type Observation struct {
	State State `json:"state"`
	// Inventory is nil if none was read.
	Inventory *Inventory `json:"inventory,omitempty"`
	Denials   []Denial   `json:"denials,omitempty"`
	// Policy holds the bindings that name a denied account, their roles, and the accounts of that name.
	Policy []rbac.Object `json:"policy,omitempty"`
	// Revoked are the watches that were open when RBAC changed, and that an access review now refuses.
	Revoked     []Watch         `json:"revoked,omitempty"`
	Probes      []Probe         `json:"probes,omitempty"`
	Disruptions []PodDisruption `json:"lapses,omitempty"`
	APIUses     []APIUse        `json:"apiUses,omitempty"`
	// Logs is nil for an external cluster, and in evidence from before error lines were read.
	Logs *Logs `json:"logs,omitempty"`
	// TakenAway are the permissions that were lost since the last observation.
	TakenAway []rbac.TakenAway `json:"takenAway,omitempty"`
	// CPUWaits is by pod UID.
	CPUWaits map[string]CPUWait `json:"cpuWaits,omitempty"`
	// Writers are the workloads whose pods changed something, leases and Events aside.
	Writers []Ref `json:"writers,omitempty"`
	// Gaps say what is missing from the audit log in this stretch.
	Gaps []string `json:"gaps,omitempty"`
	// Pending is what the run was still waiting for at its deadline, other than health.
	Pending []string `json:"pending,omitempty"`
}

// Merge gives one observation that covers o and the next. o may be nil.
func (o *Observation) Merge(next *Observation) *Observation {
	if o == nil {
		return next
	}
	both := *next
	both.Denials = slices.Concat(o.Denials, next.Denials)
	both.Policy = slices.Concat(o.Policy, next.Policy)
	both.Revoked = slices.Concat(o.Revoked, next.Revoked)
	both.Disruptions = slices.Concat(o.Disruptions, next.Disruptions)
	both.APIUses = slices.Concat(o.APIUses, next.APIUses)
	both.Writers = slices.Concat(o.Writers, next.Writers)
	both.Gaps = slices.Concat(o.Gaps, next.Gaps)
	both.Pending = slices.Concat(o.Pending, next.Pending)
	if o.Inventory != nil && next.Inventory != nil {
		both.Inventory = new(*next.Inventory)
		both.Inventory.Requests = slices.Concat(o.Inventory.Requests, next.Inventory.Requests)
	}
	return &both
}

// Caller is the pod that made a call. It is zero for any other client.
type Caller struct {
	UID      string `json:"uid,omitempty"`
	Name     string `json:"name,omitempty"`
	Workload Ref    `json:"workload,omitzero"`
	// Terminating is when the pod was told to stop.
	Terminating time.Time `json:"terminating,omitzero"`
}

// Denial is one client's refused requests for one call.
type Denial struct {
	rbac.Call
	Class  rbac.Class `json:"class"`
	Caller Caller     `json:"caller,omitzero"`
	Count  int        `json:"count"`
	// Times holds the first hundred.
	Times []time.Time `json:"times"`
	Last  time.Time   `json:"last"`
	// Reason is the authorizer's; Message is what the client was told.
	Reason  string         `json:"reason,omitempty"`
	Message UnscrubbedText `json:"message,omitempty"`
	LogLine UnscrubbedText `json:"logLine,omitempty"`
	// Via is set if the refusal was the answer to an access review, and so no 403 of the API server's.
	Via Via `json:"via,omitempty"`
	// Asker is the user who asked a delegated review.
	Asker string `json:"asker,omitempty"`
	// OfDeleted marks an apply that the API server took for a create, because its object had just been deleted.
	OfDeleted bool `json:"ofDeleted,omitempty"`
	// Informer marks a list that a watch will follow.
	Informer bool `json:"informer,omitempty"`
	// AllowedLater is true if the same call then succeeded, or the anonymous kubelet that made it authenticated.
	AllowedLater bool `json:"allowedLater,omitempty"`
	// AllowedNow is a SubjectAccessReview's answer at the observation.
	AllowedNow bool `json:"allowedNow,omitempty"`
	// Misbound is advice about a broken binding, where there is no Policy to work it out from.
	Misbound string `json:"misbound,omitempty"`
}

// Via is a kind of access review.
type Via string

// The kinds of review.
const (
	// Delegated means that a kubelet or another server asked whether its client may.
	Delegated Via = "delegated"
	// SelfReview means that a client asked whether it may.
	SelfReview Via = "self-review"
)

// Cause is that of the denial's finding.
func (d Denial) Cause() string { return cmp.Or(string(d.Via), string(d.Class)) }

// Healed reports whether the call has been allowed since.
func (d Denial) Healed() bool { return d.AllowedLater || d.AllowedNow }

// Watch is a pod's watch.
type Watch struct {
	rbac.Call
	Caller Caller `json:"caller"`
	Open   bool   `json:"open,omitempty"`
}

// CPUWait is what a pod's running processes have had of the machine since they started.
type CPUWait struct {
	Ran time.Duration `json:"ranNanoseconds"`
	// Waited is the longest that one of its threads has been ready to run, and was not let.
	Waited time.Duration `json:"waitedNanoseconds"`
}

// Probe is a connection from a pod on one node to a pod on another. With no To, it is a DNS query.
type Probe struct {
	From  string         `json:"from"`
	To    string         `json:"to,omitempty"`
	Error UnscrubbedText `json:"error,omitempty"`
}

// PodDisruption is a container's restart, or a Ready pod turning unready.
type PodDisruption struct {
	At   time.Time `json:"at"`
	Pod  Caller    `json:"pod"`
	Node string    `json:"node,omitempty"`
	// Created is when the pod was.
	Created time.Time `json:"created,omitzero"`
	Restart bool      `json:"restart,omitempty"`
	// Container and ContainerID name the run that ended. KilledBy is the probe that ended it: liveness or startup.
	Container   string `json:"container,omitempty"`
	ContainerID string `json:"-"`
	KilledBy    string `json:"killedBy,omitempty"`
	// Started and ExitCode are of the run that ended, if the kubelet reported it.
	Started  time.Time      `json:"started,omitzero"`
	ExitCode *int32         `json:"exitCode,omitempty"`
	Detail   UnscrubbedText `json:"detail,omitempty"`
}

// APIUse is a client's calls to an API that is deprecated or gone.
type APIUse struct {
	Subject string `json:"subject"`
	Caller  Caller `json:"caller,omitzero"`
	// API is GROUP/VERSION.
	API      string `json:"api"`
	Resource string `json:"resource"`
	Count    int    `json:"count"`
	// RemovedIn is a minor version. Removed means that this cluster served the API until an upgrade.
	RemovedIn string `json:"removedIn,omitempty"`
	Removed   bool   `json:"removed,omitempty"`
}
