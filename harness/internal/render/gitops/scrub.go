package gitops

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Scrubber hides a plan's secrets. It leaves our own stand-ins readable.
func Scrubber(p *plan.Plan) *evidence.Scrubber {
	scrubber := new(evidence.Scrubber)
	for _, value := range slices.Concat(p.Secrets(), p.SecretSettings()) {
		if !IsStandIn(value) {
			scrubber.Learn(value)
		}
	}
	return scrubber
}
