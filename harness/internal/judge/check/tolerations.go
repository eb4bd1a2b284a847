package check

import (
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// lostTolerations finds the workloads that still run on a control plane only because a small cluster has no taint there.
func lostTolerations(m *moment) {
	before := m.run.Before(m.step.Index)
	if before == nil || m.afterDrain() || m.run.External {
		return
	}
	isOnControlPlane := func(pod *evidence.Pod) bool { return pod.Live() && strings.Contains(pod.Node, "-control-plane") }
	for _, w := range m.seen.State.Workloads {
		lostIt := m.indexOf(before).Workloads[w.Ref].ToleratesControlPlane && !w.ToleratesControlPlane
		if _, judged := m.unhealthy[w.Ref]; judged || !lostIt || !slices.ContainsFunc(m.index.Pods[w.Ref], isOnControlPlane) {
			continue
		}
		var f *finding.Finding
		switch {
		case w.NeedsControlPlane:
			f = m.about(finding.Unhealthy, w.Ref, finding.Unschedulable)
			f.Cause, f.Message = finding.Unschedulable, w.String()+" selects the control planes, and no longer tolerates their taint"
		case w.Kind == "DaemonSet":
			f = m.about(finding.Unhealthy, w.Ref, finding.FewerPods)
			f.Cause, f.Message = finding.FewerPods, w.String()+" no longer tolerates the control planes' taint, so it leaves them"
			if !m.isUnasked(w.In("apps")) {
				f.Status = finding.Warning
			}
		default:
			continue
		}
		f.Quote = "it still runs there only because this cluster has fewer than two workers, and so no taint"
		f.Advice = "give it a toleration of " + object.ControlPlaneRole
		if m.current[f.ID] == nil {
			m.report(f)
		}
	}
}
