package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// webhookDeadlocks finds the webhooks that must approve their own pods.
func webhookDeadlocks(m *moment) {
	for _, d := range m.now.references.Deadlocks() {
		f := m.about(finding.Undrainable, d.Workloads[0].Ref, finding.WebhookDeadlock)
		if m.current[f.ID] != nil {
			continue
		}
		f.Cause, f.Advice, f.Quote = finding.WebhookDeadlock, reference.DeadlockAdvice, d.Quote()
		f.Message = fmt.Sprintf("%s %s", d.Workloads[0], d.What())
		if !m.atStart() && !m.baseline[f.ID] && slices.ContainsFunc(d.Workloads, m.survivesDrains) {
			f.Status = finding.Warning
		}
		m.report(f)
		for _, workload := range d.Workloads {
			if effect := m.unhealthy[workload.Ref]; effect != nil && effect.Cause == finding.CannotCreate {
				m.linkLater(f, effect)
			}
		}
	}
}

// survivesDrains reports whether a drain always leaves one of a workload's pods. Only an outage springs the trap then.
func (m *moment) survivesDrains(workload evidence.Key) bool {
	keepsOne := func(budget evidence.Ref) bool { return m.index.Budgets[budget].DesiredHealthy > 0 }
	return workload.Kind == "DaemonSet" || workload.Kind == "Pod" ||
		slices.ContainsFunc(m.index.Pods[workload.Ref], func(pod *evidence.Pod) bool {
			return slices.ContainsFunc(pod.BudgetRefs(), keepsOne)
		})
}
