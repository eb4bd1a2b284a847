package diff

import (
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// ForRun gives the risks of a plan's steps that a run should tell of.
// It leaves out the references that a cluster shows, since that also has what programs make.
func ForRun(p *plan.Plan) (risks []evidence.Risk) {
	for _, step := range compareSteps(p) {
		for _, r := range step.Risks {
			kept := evidence.Risk{
				Step: step.Step, Kind: r.Kind, Cause: r.Cause, Message: evidence.UnscrubbedText(r.Message),
				Fails: r.fails, OnlyByReading: r.onlyByReading, Identity: r.identity,
			}
			if r.on != nil {
				kept.Object = r.on.Key
			}
			if r.onlyByReading {
				kept.Message = evidence.UnscrubbedText(r.Subject() + " " + strings.Join(r.Details, ""))
			}
			isOpen := r.Status == finding.Failing || r.Status == finding.Warning
			if r.onlyByReading || isOpen && r.Kind != finding.Dangling {
				risks = append(risks, kept)
			}
		}
	}
	return risks
}
