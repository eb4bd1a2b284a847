package check

import (
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// workloadsWithNoPods finds those that had pods, and are left wanting none. With none, a workload looks healthy.
func workloadsWithNoPods(m *moment) {
	before := m.run.Before(m.step.Index)
	if before == nil || !m.now.taken {
		return
	}
	for _, w := range m.seen.State.Workloads {
		had := m.indexOf(before).Workloads[w.Ref].Desired
		if _, judged := m.unhealthy[w.Ref]; judged || w.Desired > 0 || had == 0 || !w.IsLongRunning() {
			continue
		}
		f := m.about(finding.Unhealthy, w.Ref, finding.NoPods)
		f.Cause, f.Quote = finding.NoPods, "spec.replicas: 0"
		f.Message = fmt.Sprintf("%s had %s, and is left with none", w.Ref, words.Plural(had, "pod"))
		declared := m.now.objects[w.Ref.In("apps")].Declared
		switch {
		case w.Kind == "DaemonSet":
			f.Message, f.Quote = f.Message+": no node fits it", "status.desiredNumberScheduled: 0"
		case declared != nil && declared.ZeroReplicas, m.step.Action == evidence.Command, m.run.External:
			f.Status = finding.Warning
		}
		m.report(f)
		m.mayRecover(f)
		m.markUnhealthy(w.Ref, f)
	}
}
