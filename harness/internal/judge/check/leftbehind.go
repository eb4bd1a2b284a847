package check

import (
	"fmt"
	"path"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// leastRemade is how many files show that a volume was emptied. A program may save a few by replacing them.
const leastRemade = 5

// leftBehind finds the claims whose files a workload used before the step, and whose new pods start without them.
func leftBehind(m *moment) {
	before, now := m.workAround()
	volumes, inUse := map[evidence.Ref]evidence.Volume{}, 0
	for _, volume := range now.Volumes {
		volumes[volume.Claim] = volume
	}
	for _, was := range before.Volumes {
		// A claim that was deleted has a finding of its own.
		volume := volumes[was.Claim]
		if volume.UID != was.UID {
			continue
		}
		if volume.Unlisted {
			m.unseen("the files of %s, whose volume is not a folder on a node", was.Claim)
			continue
		}
		for _, pod := range before.Pods {
			mount, mounts := mountOf(pod, was.Claim)
			if !mounts || mount.ReadOnly || !m.replaced(pod) {
				continue
			}
			h := &handover{moment: m, old: pod, mount: mount, was: was, volume: volume, volumes: volumes}
			h.findSuccessor(before.Pods, now.Pods)
			inUse += h.judge()
			break
		}
	}
	if len(before.Volumes) > 0 {
		m.covered(inUse, "files still in use")
	}
}

// replaced reports whether a pod has gone, by the doing of the moment that is judged and not by request.
func (m *moment) replaced(pod evidence.PodFiles) bool {
	workload := pod.Pod.Workload
	meant := m.isNamed(workload) || m.isNamed(evidence.Ref{Kind: "Namespace", Name: pod.Namespace})
	if meant || workload.Kind == "Job" || m.index.IsLive(pod.Pod.UID) {
		return false
	}
	return !m.afterDrain() || m.firstRestartedByDrain(workload)
}

// judge reports what was left behind, and counts the old files that the new pod uses.
func (h *handover) judge() (inUse int) {
	if h.next == nil {
		if files := dataFiles(h.volume.Files); len(files) > 0 && !h.scaledDown {
			h.report(finding.Warning, files, h.old.Pod.Workload.String()+" is gone, and no new pod uses its files", "")
		}
		return 0
	}
	isReady := func(pod *evidence.Pod) bool { return pod.UID == h.next.Pod.UID && pod.Ready }
	if !slices.ContainsFunc(h.index.Pods[h.next.Pod.Workload], isReady) {
		return 0 // it has not got as far as its files
	}
	// A program that has files open, or works in a folder, shows where its data is.
	// The rest of the volume may be anything.
	home, held := ".", openOn(h.old, h.volume.Claim)
	if len(held) > 0 {
		home = commonFolder(held)
	}
	stillMounted, open := h.stillMounted(), openOn(*h.next, h.volume.Claim)
	var unused []evidence.FileTimes
	used, holdsOld := 0, false
	for _, file := range dataFiles(h.volume.Files) {
		isOpen := slices.ContainsFunc(open, func(f evidence.OpenFile) bool { return f.Path == file.Path })
		isUsed := isOpen || stillMounted && usedSince(file, h.next.Started)
		switch atHome := isWithin(file.Path, home); {
		case stillMounted && !predates(file, h.next.Started):
		case isUsed && atHome:
			inUse, used, holdsOld = inUse+1, used+1, holdsOld || isOpen
		case isUsed:
			inUse++
		case atHome:
			unused = append(unused, file)
		}
	}
	switch {
	case len(unused) == 0 && inUse == 0:
		h.judgeEmptied()
	case len(unused) > 0 && !holdsOld && h.judgeUnused(unused, used, held):
		return 0
	}
	h.shown(h.next.Pod.Workload).Files += inUse
	return inUse
}

// judgeEmptied warns if every file was deleted and made again. A replica or a cache does that on purpose.
func (h *handover) judgeEmptied() {
	old, remade := dataFiles(h.was.Files), 0
	for _, file := range dataFiles(h.volume.Files) {
		if predates(file, h.next.Started) {
			return
		}
		if slices.ContainsFunc(old, func(f evidence.FileTimes) bool { return f.Path == file.Path }) {
			remade++
		}
	}
	if remade < leastRemade || remade*2 < len(old) {
		return
	}
	f := h.about(finding.Lost, h.volume.Claim, finding.Deleted, "files")
	f.Cause, f.Status, f.Count = finding.Deleted, finding.Warning, h.was.Count
	f.Message = fmt.Sprintf("%s: its files were deleted, and %s made them anew", h.volume.Claim, h.next.Pod.Workload)
	f.Quote = fmt.Sprintf("none of its %s is left, such as %s", words.Plural(h.was.Count, "old file"), old[0].Path)
	h.moment.report(f)
}

func (h *handover) report(status finding.Status, unused []evidence.FileTimes, message, example string) {
	f := h.about(finding.Lost, h.volume.Claim, finding.LeftBehind)
	f.Cause, f.Message = finding.LeftBehind, fmt.Sprintf("%s, which stay on %s", message, h.volume.Claim)
	f.Quote = example
	if example == "" {
		f.Quote = fmt.Sprintf("it has %s, such as %s", words.Plural(h.volume.Count, "file"), unused[0].Path)
	}
	isWorthKeeping := func(file evidence.FileTimes) bool {
		return !scratchFolder.MatchString(path.Join(string(h.mount.Path), string(file.Path)))
	}
	if status == finding.Warning || !slices.ContainsFunc(unused, isWorthKeeping) {
		f.Status = finding.Warning
	} else {
		f.Advice = "keep the claim's name, its mount path and the program's data folder, or move the files in the upgrade"
	}
	h.moment.report(f)
	if h.next != nil && f.Status != finding.Warning {
		h.addHarm(h.next.Pod.Workload, f)
	}
}
