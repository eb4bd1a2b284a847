package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// twoWriters finds the ReadWriteOnce claims that a new pod could write to while the pod that it replaces still ran.
func twoWriters(m *moment) {
	before, now := m.workAround()
	for _, shared := range now.SharedClaims {
		old, next := shared.Old.Workload, shared.New.Workload
		replaces := old == next || !m.seen.State.Has(old) && !m.run.Before(m.step.Index).State.Has(next)
		f := m.about(finding.Lost, shared.Claim, finding.TwoWriters)
		if !replaces || m.afterDrain() || m.current[f.ID] != nil || sharedBefore(before.Pods, shared) {
			continue
		}
		f.Cause, f.Status, f.Pods = finding.TwoWriters, finding.Warning, []string{shared.Old.Name, shared.New.Name}
		f.Message = fmt.Sprintf("%s: the old and the new pod of %s had it mounted for writing at once", shared.Claim, next)
		f.Quote = "it is ReadWriteOnce, so on another node the new pod would wait for it forever"
		f.Advice = "use the strategy Recreate, or a StatefulSet"
		i := slices.IndexFunc(shared.Written, isData)
		if i >= 0 {
			f.Quote = fmt.Sprintf("both had %s open for writing", shared.Written[i])
		}
		// A program that locks its files takes turns, or refuses to start.
		if i >= 0 && !shared.Locked {
			f.Status = ""
		}
		m.report(f)
		if len(shared.Written) > 0 || shared.Locked || worksOn(before.Pods, shared) {
			m.addHarm(next, f)
		}
	}
}

// sharedBefore reports whether the workload had several pods on the claim all along, and so is made for that.
func sharedBefore(pods []evidence.PodFiles, shared evidence.SharedClaim) bool {
	return slices.ContainsFunc(pods, func(pod evidence.PodFiles) bool {
		_, mounts := mountOf(pod, shared.Claim)
		return mounts && pod.Pod.Workload == shared.Old.Workload && pod.Pod.UID != shared.Old.UID
	})
}

// worksOn reports whether the old pod kept files of the claim open, or worked in one of its folders.
func worksOn(pods []evidence.PodFiles, shared evidence.SharedClaim) bool {
	return slices.ContainsFunc(pods, func(pod evidence.PodFiles) bool {
		return pod.Pod.UID == shared.Old.UID && len(openOn(pod, shared.Claim)) > 0
	})
}
