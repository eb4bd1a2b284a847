package check

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// declarations reports the faults in what Flux or Argo CD is told to do. A run stands in for both, and so has only read
// them.
func declarations(m *moment) {
	for _, r := range m.run.Risks {
		if r.OnlyByReading && r.Step <= m.step.Index {
			f := m.aboutObject(r.Kind, r.Cause, evidence.Object{Ref: r.Object.Ref, Group: r.Object.Group}, r.Identity)
			if f.Message = string(r.Message); !r.Fails {
				f.Status = finding.Warning
			}
			m.report(f)
		}
	}
}

// otherRisks gives what diff says of a step, less what a finding says already.
func (l *ledger) otherRisks(step int) (messages []string) {
	found := l.list()
	for _, r := range l.run.Risks {
		covers := func(f finding.Finding) bool {
			isAboutIt := r.Object.Name != "" && f.Object == r.Object.String()
			isSameFault := f.Cause == r.Cause && (r.Fails || r.Object.Name == "")
			// A run may tell of a deleted workload by its claim.
			isBesideIt := isFailing(&f) && f.Namespace != "" && f.Namespace == r.Object.Namespace
			return f.Step == step && (isAboutIt || f.Kind == r.Kind && (isSameFault || isBesideIt))
		}
		if r.Step == step && !slices.ContainsFunc(found, covers) {
			messages = append(messages, string(r.Message))
		}
	}
	return messages
}
