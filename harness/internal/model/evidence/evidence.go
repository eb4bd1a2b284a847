// Package evidence is what a run did and saw, as plain data: samples and answers, with no conclusion in them.
// The checks are pure functions of it.
package evidence

import (
	"iter"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// UnscrubbedText is free text from the cluster or from a command. It may hold a secret until Run.Scrub has seen it.
type UnscrubbedText string

// Run is one scenario's evidence.
type Run struct {
	APIVersion string `json:"apiVersion"`
	Scenario   string `json:"scenario"`
	File       string `json:"file"`
	// Rerun is the command that runs it again.
	Rerun UnscrubbedText `json:"rerun,omitempty"`
	// Cluster is the random name that begins the name of each node.
	Cluster string            `json:"cluster"`
	Strict  bool              `json:"strict"`
	Allow   []finding.Matcher `json:"allow,omitempty"`
	Expect  []finding.Matcher `json:"expect,omitempty"`
	// Availability is the scenario's.
	Availability []Availability `json:"availability,omitempty"`
	// Images maps the node images and the loaded images to their IDs.
	Images map[string]string `json:"images,omitempty"`
	// Pulls is how the other images came.
	Pulls Pulls `json:"pulls,omitzero"`
	Fitting
	// Planned counts the steps that the scenario has, with the starting stack.
	Planned int    `json:"planned"`
	Steps   []Step `json:"steps,omitempty"`
	// Risks are what the rendered objects showed, before there was a cluster.
	Risks []Risk `json:"risks,omitempty"`
	// Operations are what the run did to nodes.
	Operations []Operation `json:"disruptions,omitempty"`
	// APIServerStarts run from each start to the server's first readiness.
	APIServerStarts []Window `json:"apiServerStarts,omitempty"`
	// Silences are the times when no API server answered.
	Silences []Window `json:"silences,omitempty"`
	// Readiness holds each change in how many of a workload's pods are Ready.
	Readiness []Readiness `json:"readiness,omitempty"`
	// Kept is true if the cluster was to be kept, so nothing was deleted at the end.
	Kept bool `json:"kept,omitempty"`
	// External marks a cluster that the tool did not create, and may not change.
	External bool `json:"external,omitempty"`
	// NoBaseline is true if step 0 is itself what is judged, and excuses nothing.
	NoBaseline bool `json:"noBaseline,omitempty"`
	// Unseen says what could not be read in an external cluster.
	Unseen []UnscrubbedText `json:"unseen,omitempty"`
	// Access is saved in a file of its own.
	Access *Access `json:"-"`
	// Errors kept the run from going on.
	Errors []UnscrubbedText `json:"errors,omitempty"`
}

// Observations yields each with its step's number, in order.
func (r *Run) Observations() iter.Seq2[int, *Observation] {
	return func(yield func(int, *Observation) bool) {
		for _, s := range r.Steps {
			for _, o := range s.Observations() {
				if !yield(s.Index, o) {
					return
				}
			}
		}
	}
}

// Before gives the last observation before a step, or nil if there is none.
func (r *Run) Before(step int) *Observation {
	var last *Observation
	for index, o := range r.Observations() {
		if index < step {
			last = o
		}
	}
	return last
}

// Denials gives those of every observation.
func (r *Run) Denials() (all []Denial) {
	for _, o := range r.Observations() {
		all = append(all, o.Denials...)
	}
	for _, s := range r.Steps {
		if s.Cleanup != nil {
			all = append(all, s.Cleanup.Denials...)
		}
	}
	return all
}

// Begin adds a step. The pointer is good until the next one begins.
func (r *Run) Begin(title, action string, from time.Time) *Step {
	r.Steps = append(r.Steps, Step{Window: Window{From: from}, Index: len(r.Steps), Title: title, Action: action})
	return &r.Steps[len(r.Steps)-1]
}

// AddError notes an error that is not nil.
func (r *Run) AddError(err error) {
	if err != nil {
		r.Errors = append(r.Errors, UnscrubbedText(err.Error()))
	}
}

// Operation is something that the run did to a node.
type Operation struct {
	Window
	Kind         OperationKind `json:"kind,omitempty"`
	Node         string        `json:"node,omitempty"`
	ControlPlane bool          `json:"controlPlane,omitempty"`
}

// OperationKind is what was done.
type OperationKind string

// The kinds of operation.
const (
	KubeadmUpgrade OperationKind = "kubeadm"
	KubeletRestart OperationKind = "kubelet"
	NodeRestart    OperationKind = "restart"
)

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

// Holds reports whether t is in the window, widened at each end.
func (w Window) Holds(t time.Time, before, after time.Duration) bool {
	return !t.Before(w.From.Add(-before)) && (w.To.IsZero() || !t.After(w.To.Add(after)))
}

// Length is that of a window that has ended.
func (w Window) Length() time.Duration { return w.To.Sub(w.From) }

// Ref names an object.
type Ref = object.Ref
