package evidence

import "github.com/kube-rehearse/rehearse/harness/internal/model/finding"

// Risk is a fault that a step's rendered objects show, as diff gives it.
type Risk struct {
	Step  int           `json:"step"`
	Kind  finding.Kind  `json:"kind"`
	Cause finding.Cause `json:"cause,omitempty"`
	// Object is zero for a risk of a whole component.
	Object  Key            `json:"object,omitzero"`
	Message UnscrubbedText `json:"message"`
	Fails   bool           `json:"fails,omitempty"`
	// OnlyByReading is true if no rehearsal's cluster can show it, so that the risk is itself the finding.
	OnlyByReading bool `json:"onlyByReading,omitempty"`
	// Identity tells such a risk from others of its object.
	Identity string `json:"identity,omitempty"`
}
