package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// workloadsWithFewerPods finds the DaemonSets that have left some nodes, and the replicas that nobody asked to lower.
func workloadsWithFewerPods(m *moment) {
	before := m.run.Before(m.step.Index)
	if before == nil || m.now.References == nil || m.afterDrain() || m.run.External {
		return
	}
	for _, w := range m.seen.State.Workloads {
		had := m.indexOf(before).Workloads[w.Ref].Desired
		if _, judged := m.unhealthy[w.Ref]; judged || w.Desired >= had || !w.IsLongRunning() {
			continue
		}
		f := m.about(finding.Unhealthy, w.Ref, finding.FewerPods)
		f.Cause, f.Status = finding.FewerPods, finding.Warning
		switch unasked := m.isUnasked(w.In("apps")); {
		case w.Kind == "DaemonSet":
			f.Message = fmt.Sprintf("%s ran on %s, and now runs on %d", w.Ref, words.Plural(had, "node"), w.Desired)
			f.Advice = "check its tolerations, node selector and affinity"
			if unasked || m.step.Action == evidence.KubernetesUpgrade {
				f.Status = ""
			}
		case unasked && !m.now.references.IsScaled(w.In("apps")):
			f.Message = fmt.Sprintf("%s had %s, and now has %d, though its values did not change",
				w.Ref, words.Plural(had, "replica"), w.Desired)
		default:
			continue
		}
		m.report(f)
	}
}

// isUnasked reports whether the step upgraded an object's chart and left its values alone. The user chose no change
// then.
func (m *moment) isUnasked(key evidence.Key) bool {
	declared := m.now.objects[key].Declared
	return declared != nil && slices.Contains(m.step.SameValues, declared.Component)
}
