package evidence

import (
	"cmp"
	"strings"
	"time"
)

// CopyPrefix begins the name of each copy that a run makes of a custom object.
const CopyPrefix = "rehearse-copy-"

// IsOfCopy reports whether a name is a copy's, or was made from a copy's by its controller.
func IsOfCopy(name string) bool { return strings.Contains(name, CopyPrefix) }

// Exercises are the work that a step gave the stack while it watched.
type Exercises struct {
	Copies []Copy    `json:"copies,omitempty"`
	Tests  []TestRun `json:"tests,omitempty"`
}

// Copy is a new custom object with the spec of one of the scenario's. It is deleted before the step is observed.
type Copy struct {
	Of       Key    `json:"of"`
	Resource string `json:"resource"`
	// Skipped says why no copy was made.
	Skipped string `json:"skipped,omitempty"`
	Created Answer `json:"created,omitzero"`
	Ready   bool   `json:"ready,omitempty"`
	// Waited is the time until it was Ready, or until the step stopped waiting.
	Waited time.Duration `json:"waitedNanoseconds,omitempty"`
	// Status is its last condition or phase. It is empty if it got neither.
	Status UnscrubbedText `json:"status,omitempty"`
	// Disturbed is true if the original stopped being Ready, or another workload changed, while the copy existed.
	Disturbed bool `json:"disturbed,omitempty"`
}

// TestRun is one run of one of a chart's tests.
type TestRun struct {
	Component string `json:"component"`
	// Test is its Pod or Job.
	Test   Ref  `json:"test"`
	Passed bool `json:"passed"`
	// Message is the end of its log, or why it did not end.
	Message UnscrubbedText `json:"message,omitempty"`
	// NoImage is true if it never ran, because its image had not been pulled.
	NoImage bool `json:"noImage,omitempty"`
}

// Copies gives the copies of one kind that the steps before a step made, or skipped.
func (r *Run) Copies(kind Key, step int) (copies []Copy) {
	for _, s := range r.Steps[:min(step, len(r.Steps))] {
		for _, c := range cmp.Or(s.Exercises, &Exercises{}).Copies {
			if c.Of.Kind == kind.Kind && c.Of.Group == kind.Group {
				copies = append(copies, c)
			}
		}
	}
	return copies
}

// ReadyCopy gives the first copy of a kind that turned Ready before a step.
func (r *Run) ReadyCopy(kind Key, step int) (Copy, bool) {
	for _, c := range r.Copies(kind, step) {
		if c.Ready {
			return c, true
		}
	}
	return Copy{}, false
}

// TestRuns gives the runs of a component's tests before a step.
func (r *Run) TestRuns(component string, step int) (runs []TestRun) {
	for _, s := range r.Steps[:min(step, len(r.Steps))] {
		for _, run := range cmp.Or(s.Exercises, &Exercises{}).Tests {
			if run.Component == component {
				runs = append(runs, run)
			}
		}
	}
	return runs
}
