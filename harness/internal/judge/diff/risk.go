package diff

import (
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// statuses are those that a risk can have, the gravest first.
var statuses = []finding.Status{finding.Failing, finding.Warning, finding.Preexisting, finding.Allowed}

// Risk is a fault that the rendered objects show. Its kind is that of the finding that a run would make of it.
type Risk struct {
	Kind  finding.Kind `json:"kind"`
	Cause string       `json:"cause,omitempty"`
	// Status is failing only if the rendered objects are enough to show that a run would fail.
	Status    finding.Status `json:"status"`
	Component string         `json:"component,omitempty"`
	// Object is "Kind namespace/name".
	Object  string   `json:"object,omitempty"`
	Message string   `json:"message"`
	Details []string `json:"details,omitempty"`
	// Advice, like What, holds only our own words, so Markdown need not quote it.
	Advice string `json:"advice,omitempty"`
	// Reason is the allowance's.
	Reason string `json:"reason,omitempty"`

	// What is the message after its subject.
	What string `json:"-"`

	on *plan.Object
	// fails is true if it is failing, or would be without its allowance.
	fails bool
	// onlyByReading and identity are as in evidence.Risk.
	onlyByReading bool
	identity      string
}

// Subject is what the message starts with.
func (r Risk) Subject() string {
	if r.Object != "" {
		return r.Object
	}
	return r.Component
}

// report completes a risk and adds it. One with no status is failing.
func (c *change) report(r Risk) {
	f := finding.Finding{Kind: r.Kind, Cause: r.Cause, Step: c.index}
	if r.on != nil {
		r.Object, r.Component = r.on.Key.String(), r.on.Component
		f.Object, f.Group, f.Namespace, f.Name = r.Object, r.on.Key.Group, r.on.Key.Namespace, r.on.Key.Name
	}
	if r.Kind == finding.UpgradeFailed {
		f.Name = r.Component
	}
	switch {
	case r.Status != "":
	case c.afterCommand:
		r.Status, r.What = finding.Warning, r.What+", unless the command of an earlier step has seen to that"
	default:
		r.Status = finding.Failing
	}
	r.Message = strings.TrimSpace(r.Subject() + " " + r.What)
	f.Message, r.fails = r.Message, r.Status == finding.Failing
	for _, allowance := range c.allow {
		if allowance.Matches(f) {
			r.Status, r.Reason = finding.Allowed, allowance.Reason
			break
		}
	}
	c.risks = append(c.risks, r)
}

func names(objects []*plan.Object) (list []string) {
	for _, o := range objects {
		list = append(list, o.Key.String())
	}
	return list
}
