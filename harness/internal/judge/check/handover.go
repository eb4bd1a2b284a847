package check

import (
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// handover is one claim passing from an old pod to the pod that took its place.
type handover struct {
	*moment
	old   evidence.PodFiles
	mount evidence.Mount
	// was and volume are the claim's files before the step and now. volumes holds every claim's now.
	was, volume evidence.Volume
	volumes     map[evidence.Ref]evidence.Volume
	// next is nil if no running pod took the old one's place.
	next *evidence.PodFiles
	// scaledDown is true if the workload goes on with its other claims, or has no pod to judge by.
	scaledDown bool
}

// findSuccessor prefers a pod with the same claim. Then come the same workload, the same Service, and the same program.
func (h *handover) findSuccessor(before, now []evidence.PodFiles) {
	workload, last := h.old.Pod.Workload, h.indexOf(h.run.Before(h.step.Index))
	hasClaim := func(p evidence.PodFiles) bool { _, mounts := mountOf(p, h.volume.Claim); return mounts }
	isSame := func(p evidence.PodFiles) bool { return p.Pod.Workload == workload }
	// A sibling has a claim that another of the old pods had in the same place.
	isSibling := func(p evidence.PodFiles) bool {
		return slices.ContainsFunc(before, func(old evidence.PodFiles) bool {
			return old.Namespace == p.Namespace && slices.ContainsFunc(old.Mounts, func(m evidence.Mount) bool {
				_, kept := mountOf(p, evidence.Ref{Namespace: p.Namespace, Name: m.Claim})
				return m.Claim != "" && m.Claim != h.mount.Claim && m.Path == h.mount.Path && kept
			})
		})
	}
	isNew := func(p evidence.PodFiles) bool { return len(last.Pods[p.Pod.Workload]) == 0 }
	gone := !slices.ContainsFunc(h.index.Pods[workload], func(pod *evidence.Pod) bool { return pod.Live() })
	for _, fits := range []func(evidence.PodFiles) bool{
		func(p evidence.PodFiles) bool { return hasClaim(p) && isSame(p) },
		func(p evidence.PodFiles) bool { return hasClaim(p) && (gone || isNew(p)) },
		func(p evidence.PodFiles) bool { return isSame(p) && !isSibling(p) },
		func(p evidence.PodFiles) bool { return gone && h.tookOverService(p.Pod.Workload) && !isSibling(p) },
		func(p evidence.PodFiles) bool { return gone && isNew(p) && h.isRenamed(p.Pod) },
	} {
		for i, p := range now {
			if p.Pod.Workload.Kind != "Job" && fits(p) {
				h.next = &now[i]
				return
			}
		}
	}
	h.scaledDown = !gone || h.seen.State.Has(workload) || !workload.IsLongRunning()
}

func (h *handover) stillMounted() bool {
	_, mounts := mountOf(*h.next, h.volume.Claim)
	return mounts
}

// tookOverService reports whether a workload is new behind a Service that led to the old pod.
func (h *handover) tookOverService(workload evidence.Ref) bool {
	return slices.ContainsFunc(h.before.Services, func(old evidence.Service) bool {
		return slices.Contains(old.Backends, h.old.Pod.Workload) && !slices.Contains(old.Backends, workload) &&
			slices.Contains(h.now.services[old.Ref].Backends, workload)
	})
}

// isRenamed reports whether a new workload's pod runs the old pod's program.
// An image that other workloads ran too does not identify it, so the names must then be alike.
func (h *handover) isRenamed(pod evidence.Caller) bool {
	old, name := h.old.Pod.Workload, pod.Workload.Name
	isShared := slices.ContainsFunc(h.run.Before(h.step.Index).State.Pods, func(p evidence.Pod) bool {
		return p.Namespace == old.Namespace && h.seen.State.Has(p.Workload) && p.Workload.IsLongRunning() && h.runsProgram(&p)
	})
	alike := strings.Contains(name, old.Name) || strings.Contains(old.Name, name)
	isNear := pod.Workload.Namespace == old.Namespace && !isShared
	return (alike || isNear) && slices.ContainsFunc(h.index.Pods[pod.Workload], h.runsProgram)
}

func (h *handover) runsProgram(pod *evidence.Pod) bool {
	return slices.ContainsFunc(pod.Images, func(image string) bool { return programOf(image) == programOf(h.mount.Image) })
}
