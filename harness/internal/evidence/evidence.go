// Package evidence is what a run saw, as plain data. The checks are pure functions of it.
package evidence

import (
	"iter"
	"path"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Quoted is free text from the cluster or from a command. It may hold a secret until it is scrubbed.
type Quoted string

// Run is one scenario's evidence.
type Run struct {
	APIVersion string `json:"apiVersion"`
	Scenario   string `json:"scenario"`
	File       string `json:"file"`
	// Rerun is the command that runs it again.
	Rerun Quoted `json:"rerun,omitempty"`
	// Cluster is the random name that begins the name of each node.
	Cluster string             `json:"cluster"`
	Strict  bool               `json:"strict"`
	Allow   []scenario.Matcher `json:"allow,omitempty"`
	Expect  []scenario.Matcher `json:"expect,omitempty"`
	// Images maps the node images and the loaded images to their IDs.
	Images map[string]string `json:"images,omitempty"`
	// Planned counts the steps that the scenario has, with the starting stack.
	Planned int    `json:"planned"`
	Steps   []Step `json:"steps,omitempty"`
	// Disruptions are the times when the harness itself restarted or evicted things.
	Disruptions []Window `json:"disruptions,omitempty"`
	// APIServerStarts run from each start to the server's first readiness.
	APIServerStarts []Window `json:"apiServerStarts,omitempty"`
	// Readiness holds each change in how many of a workload's pods are Ready.
	Readiness []Readiness `json:"readiness,omitempty"`
	// NoBaseline: step 0 is itself what is judged, and excuses nothing.
	NoBaseline bool `json:"noBaseline,omitempty"`
	// Unseen says what could not be looked at in a cluster that is not ours.
	Unseen []Quoted `json:"unseen,omitempty"`
	// Access is saved in a file of its own.
	Access *Access `json:"-"`
	// Errors kept the run from going on.
	Errors []Quoted `json:"errors,omitempty"`
}

// Observations yields each with its step's number, in order.
func (r *Run) Observations() iter.Seq2[int, *Observation] {
	return func(yield func(int, *Observation) bool) {
		for _, s := range r.Steps {
			if s.Settled != nil && !yield(s.Index, s.Settled) || s.Drained != nil && !yield(s.Index, s.Drained) {
				return
			}
		}
	}
}

// Denials gives those of every observation.
func (r *Run) Denials() (all []Denial) {
	for _, o := range r.Observations() {
		all = append(all, o.Denials...)
	}
	return all
}

// Readiness is a workload's count of pods from one moment on.
type Readiness struct {
	At    time.Time `json:"at"`
	Of    Ref       `json:"of"`
	Ready int       `json:"ready"`
	Live  int       `json:"live"`
}

// Window is a stretch of time. An end that is zero has not come.
type Window struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

// Holds tells whether t is in the window, widened at each end.
func (w Window) Holds(t time.Time, before, after time.Duration) bool {
	return !t.Before(w.From.Add(-before)) && (w.To.IsZero() || !t.After(w.To.Add(after)))
}

// Length is that of a window that has ended.
func (w Window) Length() time.Duration { return w.To.Sub(w.From) }

// Step is the starting stack or one step.
type Step struct {
	Window
	Index int    `json:"index"`
	Title string `json:"title"`
	// Failure is why the step's own action failed.
	Failure *Failure `json:"failure,omitempty"`
	Upgrade *Upgrade `json:"upgrade,omitempty"`
	// Settled is the cluster at the step's end; Drained is the same after the trial drain.
	Settled *Observation `json:"settled,omitempty"`
	Drained *Observation `json:"drained,omitempty"`
	Blocks  []Block      `json:"blocks,omitempty"`
	Outages []Outage     `json:"outages,omitempty"`
	// Workloads maps each component to the workloads that it renders.
	Workloads map[string][]Ref `json:"workloads,omitempty"`
	Upset     *Upset           `json:"upset,omitempty"`
}

// Upset is what befell a step through no doing of its own, and may explain any ill health from then on.
type Upset struct {
	Since time.Time `json:"since"`
	What  Quoted    `json:"what"`
}

// Failure is an action that failed.
type Failure struct {
	// Component is empty when the action is not a component's.
	Component string `json:"component,omitempty"`
	Message   Quoted `json:"message"`
	// Inconclusive failures come from a slow machine as readily as from a fault.
	Inconclusive bool `json:"inconclusive,omitempty"`
	// Hooks are the chart's, whose pods may explain the failure.
	Hooks []Ref `json:"hooks,omitempty"`
}

// Upgrade is the proof that an upgrade happened.
type Upgrade struct {
	// Changed maps each component to how many of its objects were created, changed or removed.
	Changed map[string]int `json:"changed,omitempty"`
	// Want holds the images that each upgraded workload must run.
	Want []WantedImages `json:"want,omitempty"`
	// Kubernetes is the version that the API servers and kubelets must report.
	Kubernetes string `json:"kubernetes,omitempty"`
	// APIServers maps each control plane to what its API server reported.
	APIServers map[string]string `json:"apiServers,omitempty"`
	// Lost are objects from before the Kubernetes upgrade that are gone, or are not the same object.
	Lost []string `json:"lost,omitempty"`
}

// WantedImages is what a workload was rendered with.
type WantedImages struct {
	Workload Ref      `json:"workload"`
	Images   []string `json:"images"`
}

// Observation is the cluster at one moment, and what happened since the last one.
type Observation struct {
	State   State    `json:"state"`
	Denials []Denial `json:"denials,omitempty"`
	// Revoked are the watches that lost their permission while they were open.
	Revoked []Watch  `json:"revoked,omitempty"`
	Probes  []Probe  `json:"probes,omitempty"`
	Lapses  []Lapse  `json:"lapses,omitempty"`
	APIUses []APIUse `json:"apiUses,omitempty"`
	// Writers are the workloads whose pods changed something, leases and Events aside.
	Writers []Ref `json:"writers,omitempty"`
	// Gaps say why the audit log cannot be trusted for this stretch.
	Gaps []string `json:"gaps,omitempty"`
	// Pending is what the harness was still waiting for at its deadline, other than health.
	Pending []string `json:"pending,omitempty"`
}

// Extend makes one observation of this and the next.
func (o *Observation) Extend(next *Observation) {
	*o = Observation{
		State: next.State, Probes: next.Probes, Pending: next.Pending,
		Denials: append(o.Denials, next.Denials...), Revoked: append(o.Revoked, next.Revoked...), Lapses: append(o.Lapses, next.Lapses...),
		APIUses: append(o.APIUses, next.APIUses...), Writers: append(o.Writers, next.Writers...), Gaps: append(o.Gaps, next.Gaps...),
	}
}

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + " " + path.Join(r.Namespace, r.Name) }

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
	Reason  string `json:"reason,omitempty"`
	Message Quoted `json:"message,omitempty"`
	LogLine Quoted `json:"logLine,omitempty"`
	// Informer marks a list that a watch will follow.
	Informer bool `json:"informer,omitempty"`
	// AllowedLater: the same call then succeeded, or the anonymous kubelet that made it authenticated.
	AllowedLater bool `json:"allowedLater,omitempty"`
	// Misbound describes a binding that was meant to allow the call, and is broken.
	Misbound string `json:"misbound,omitempty"`
	// AllowedNow is a SubjectAccessReview's answer at the observation.
	AllowedNow bool `json:"allowedNow,omitempty"`
}

// Watch is a pod's watch.
type Watch struct {
	rbac.Call
	Caller Caller `json:"caller"`
	Open   bool   `json:"open,omitempty"`
}

// Probe is a connection from a pod on one node to a pod on another. With no To, it is a DNS query.
type Probe struct {
	From  string `json:"from"`
	To    string `json:"to,omitempty"`
	Error Quoted `json:"error,omitempty"`
}

// Lapse is a container's restart, or a Ready pod turning unready.
type Lapse struct {
	At      time.Time `json:"at"`
	Pod     Caller    `json:"pod"`
	Restart bool      `json:"restart,omitempty"`
	Detail  Quoted    `json:"detail,omitempty"`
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

// Block is an eviction that the API server refused, and would go on refusing.
type Block struct {
	At      time.Time `json:"at"`
	Node    string    `json:"node"`
	Pod     Ref       `json:"pod"`
	Budgets []Ref     `json:"budgets,omitempty"`
	// Workloads own the pods that the budgets cover.
	Workloads []Ref  `json:"workloads,omitempty"`
	Cause     string `json:"cause"`
	Message   Quoted `json:"message"`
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
