package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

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
			h.findHeir(before.Pods, now.Pods)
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

// handover is one claim passing from an old pod to the pod that took its place.
type handover struct {
	*moment
	old   evidence.PodFiles
	mount evidence.Mount
	// was and volume are the claim's files before the step and now. volumes holds every claim's now.
	was, volume evidence.Volume
	volumes     map[evidence.Ref]evidence.Volume
	// heir is nil if no running pod took the old one's place.
	heir *evidence.PodFiles
	// scaledDown is true if the workload goes on with its other claims, or has no pod to judge by.
	scaledDown bool
}

// findHeir prefers a pod with the same claim. Then come the same workload, the same Service, and the same program.
func (h *handover) findHeir(before, now []evidence.PodFiles) {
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
				h.heir = &now[i]
				return
			}
		}
	}
	h.scaledDown = !gone || h.seen.State.Has(workload) || !workload.IsLongRunning()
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

// judge reports what was left behind, and counts the old files that the heir uses.
func (h *handover) judge() (inUse int) {
	if h.heir == nil {
		if files := dataFiles(h.volume.Files); len(files) > 0 && !h.scaledDown {
			h.report(finding.Warning, files, h.old.Pod.Workload.String()+" is gone, and no new pod uses its files", "")
		}
		return 0
	}
	isHeir := func(pod *evidence.Pod) bool { return pod.UID == h.heir.Pod.UID && pod.Ready }
	if !slices.ContainsFunc(h.index.Pods[h.heir.Pod.Workload], isHeir) {
		return 0 // it has not got as far as its files
	}
	// A program that has files open, or works in a folder, shows where its data is. The rest of the volume may be anything.
	home, held := ".", openOn(h.old, h.volume.Claim)
	if len(held) > 0 {
		home = commonFolder(held)
	}
	_, stillMounted := mountOf(*h.heir, h.volume.Claim)
	open := openOn(*h.heir, h.volume.Claim)
	var unused []evidence.FileTimes
	used, holdsOld := 0, false
	for _, file := range dataFiles(h.volume.Files) {
		isOpen := slices.ContainsFunc(open, func(f evidence.OpenFile) bool { return f.Path == file.Path })
		isUsed := isOpen || stillMounted && usedSince(file, h.heir.Started)
		switch atHome := isWithin(file.Path, home); {
		case stillMounted && !predates(file, h.heir.Started):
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
	h.shown(h.heir.Pod.Workload).Files += inUse
	return inUse
}

// placedFile is one that the heir can see. claim is empty if it is on none.
type placedFile struct {
	evidence.FileTimes
	claim string
}

func (f placedFile) String() string {
	if f.claim == "" {
		return string(f.Path) + ", which is on no claim"
	}
	return fmt.Sprintf("%s on the claim %s", f.Path, f.claim)
}

// heirsFiles gives the data files that are new since the step began: those that the heir made, and those put there for it.
func (h *handover) heirsFiles() (made, given []placedFile) {
	known := map[evidence.Ref]map[evidence.UnscrubbedText]bool{}
	for _, volume := range h.before.Work.Volumes {
		known[volume.Claim] = map[evidence.UnscrubbedText]bool{}
		for _, file := range volume.Files {
			known[volume.Claim][file.Path] = true
		}
	}
	for _, volume := range h.now.Work.Volumes {
		if _, mounts := mountOf(*h.heir, volume.Claim); !mounts {
			continue
		}
		for _, file := range dataFiles(volume.Files) {
			if !predates(file, h.heir.Started) {
				made = append(made, placedFile{file, volume.Claim.Name})
			} else if !known[volume.Claim][file.Path] {
				given = append(given, placedFile{file, volume.Claim.Name})
			}
		}
	}
	for _, file := range dataFiles(h.heir.Elsewhere) {
		if !predates(file, h.heir.Started) {
			made = append(made, placedFile{FileTimes: file})
		}
	}
	return made, given
}

// twinIn finds a file with the same name in another place. The next of a series, such as a dated backup, is none.
func (h *handover) twinIn(files []placedFile, old evidence.FileTimes) (placedFile, bool) {
	for _, f := range files {
		sameName := path.Base(string(f.Path)) == path.Base(string(old.Path))
		if sameName && (f.claim != h.mount.Claim || seriesOf(f.Path) != seriesOf(old.Path)) {
			return f, true
		}
	}
	return placedFile{}, false
}

// judgeUnused looks for signs that the heir started afresh. Files that lie unread are not enough, as any upload does.
func (h *handover) judgeUnused(unused []evidence.FileTimes, used int, held []evidence.OpenFile) (reported bool) {
	made, given := h.heirsFiles()
	given = slices.DeleteFunc(given, func(f placedFile) bool {
		return f.claim == h.mount.Claim && slices.ContainsFunc(unused, func(old evidence.FileTimes) bool { return old.Path == f.Path })
	})
	remade, example := 0, ""
	for _, file := range unused {
		if _, copied := h.twinIn(given, file); copied {
			used++
		} else if twin, found := h.twinIn(made, file); found {
			remade++
			if example == "" {
				example = fmt.Sprintf("%s lies unused; the new pod made %s", file.Path, twin)
			}
		}
	}
	_, stillMounted := mountOf(*h.heir, h.volume.Claim)
	// Without a record of reads, a new pod that mounts the claim may have copied its files.
	readsShow := !stillMounted || !h.volume.NoAccessTimes
	status := finding.Failing
	switch {
	case remade > used && readsShow:
	case remade > used:
		status = finding.Warning
	case used > 0 || !readsShow || stillMounted && slices.ContainsFunc(unused, func(f evidence.FileTimes) bool { return !showsNextRead(f) }):
		return false
	default:
		if status, example = h.otherSigns(unused, made, held); status == "" {
			return false
		}
	}
	heir := h.heir.Pod.Workload
	message := heir.String() + " starts afresh, without the files that it had"
	if heir != h.old.Pod.Workload {
		message = fmt.Sprintf("%s starts afresh, without the files of %s", heir, h.old.Pod.Workload)
	}
	h.report(status, unused, message, example)
	return true
}

// otherSigns is for an heir that uses no old file, and made none of the same name. It gives no status if nothing is amiss.
func (h *handover) otherSigns(unused []evidence.FileTimes, made []placedFile, held []evidence.OpenFile) (finding.Status, string) {
	status := finding.Warning
	if slices.ContainsFunc(h.index.Pods[h.heir.Pod.Workload], h.runsProgram) {
		status = finding.Failing
	}
	lies := string(unused[0].Path) + " lies unused; "
	open := openOn(*h.heir, h.volume.Claim)
	for _, m := range h.heir.Mounts {
		if _, stillMounted := mountOf(*h.heir, h.volume.Claim); !stillMounted && m.Path == h.mount.Path && !m.Init {
			if m.Claim == "" {
				return status, fmt.Sprintf("%s%s is now an emptyDir", lies, m.Path)
			}
			return status, fmt.Sprintf("%s%s is now the claim %s", lies, m.Path, m.Claim)
		}
	}
	for _, folder := range held {
		if folder.Folder && !slices.Contains(open, folder) && !slices.ContainsFunc(held, func(f evidence.OpenFile) bool { return slices.Contains(open, f) }) {
			return status, lies + "the old pod worked in that folder, and the new one does not"
		}
	}
	if _, stillMounted := mountOf(*h.heir, h.volume.Claim); !stillMounted {
		return finding.Warning, lies + "the new pod does not mount the claim"
	}
	weakSign := ""
	for _, file := range made {
		continues := func(old evidence.FileTimes) bool { return seriesOf(old.Path) == seriesOf(file.Path) }
		if file.claim != h.mount.Claim && (file.claim != "" || !isWithin(file.Path, string(h.mount.Path))) {
			continue
		}
		if slices.ContainsFunc(unused, continues) {
			return "", ""
		}
		weakSign = lies + "the new pod made " + file.String()
		if len(held) > 0 && slices.Contains(open, evidence.OpenFile{Claim: file.claim, Path: file.Path, Write: true}) {
			return status, weakSign
		}
	}
	if weakSign == "" {
		return "", ""
	}
	return finding.Warning, weakSign
}

// judgeEmptied warns if every file was deleted and made again. A replica or a cache does that on purpose.
func (h *handover) judgeEmptied() {
	old, remade := dataFiles(h.was.Files), 0
	for _, file := range dataFiles(h.volume.Files) {
		if predates(file, h.heir.Started) {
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
	f.Message = fmt.Sprintf("%s: its files were deleted, and %s made them anew", h.volume.Claim, h.heir.Pod.Workload)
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
	if h.heir != nil && f.Status != finding.Warning {
		h.addHarm(h.heir.Pod.Workload, f)
	}
}
