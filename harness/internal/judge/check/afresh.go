package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// placedFile is one that the new pod can see. claim is empty if it is on none.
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

// newFiles gives the data files that are new since the step began.
// The new pod made some, and the others were put there for it.
func (h *handover) newFiles() (made, given []placedFile) {
	known := map[evidence.Ref]map[evidence.UnscrubbedText]bool{}
	for _, volume := range h.before.Work.Volumes {
		known[volume.Claim] = map[evidence.UnscrubbedText]bool{}
		for _, file := range volume.Files {
			known[volume.Claim][file.Path] = true
		}
	}
	for _, volume := range h.now.Work.Volumes {
		if _, mounts := mountOf(*h.next, volume.Claim); !mounts {
			continue
		}
		for _, file := range dataFiles(volume.Files) {
			if !predates(file, h.next.Started) {
				made = append(made, placedFile{file, volume.Claim.Name})
			} else if !known[volume.Claim][file.Path] {
				given = append(given, placedFile{file, volume.Claim.Name})
			}
		}
	}
	for _, file := range dataFiles(h.next.Elsewhere) {
		if !predates(file, h.next.Started) {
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

// judgeUnused looks for signs that the new pod started afresh. It is not enough that files lie unread, as uploads do.
// used counts the old files that it does use, and held is what the old pod had open.
func (h *handover) judgeUnused(unused []evidence.FileTimes, used int, held []evidence.OpenFile) (reported bool) {
	made, given := h.newFiles()
	// What the old pod wrote as it ended is new since the step began too.
	given = slices.DeleteFunc(given, func(f placedFile) bool {
		return f.claim == h.mount.Claim && slices.Contains(unused, f.FileTimes)
	})
	remade, sign := 0, ""
	mayHaveBeenRead := func(f evidence.FileTimes) bool {
		return h.stillMounted() && (h.volume.NoAccessTimes || !showsNextRead(f))
	}
	for _, file := range unused {
		_, copiedByHook := h.twinIn(given, file)
		twin, found := h.twinIn(made, file)
		// A copy may keep its original's time. So may a file from the image, but then the old one was not read.
		if copiedByHook || found && mayHaveBeenRead(file) && twin.Modified.Before(h.next.Started) {
			used++
		} else if found {
			remade++
			sign = cmp.Or(sign, fmt.Sprintf("%s lies unused; the new pod made %s", file.Path, twin))
		}
	}
	status := finding.Failing
	switch {
	case remade > used && h.stillMounted() && h.volume.NoAccessTimes:
		status = finding.Warning // it may have copied them
	case remade > used:
	case used > 0 || slices.ContainsFunc(unused, mayHaveBeenRead):
		return false
	default:
		var isStrong bool
		if sign, isStrong = h.otherSign(unused, made, held); sign == "" {
			return false
		}
		sign = fmt.Sprintf("%s lies unused; %s", unused[0].Path, sign)
		// Another program cannot read the files, and a hook may have given the new pod their content in another form.
		if !isStrong || len(given) > 0 || !slices.ContainsFunc(h.index.Pods[h.next.Pod.Workload], h.runsProgram) {
			status = finding.Warning
		}
	}
	message := h.next.Pod.Workload.String() + " starts afresh, without the files that it had"
	if h.next.Pod.Workload != h.old.Pod.Workload {
		message = fmt.Sprintf("%s starts afresh, without the files of %s", h.next.Pod.Workload, h.old.Pod.Workload)
	}
	h.report(status, unused, message, sign)
	return true
}

// otherSign is for a new pod that uses no old file, and made none of the same name. It is empty if nothing is amiss.
func (h *handover) otherSign(
	unused []evidence.FileTimes, made []placedFile, held []evidence.OpenFile,
) (sign string, isStrong bool) {
	for _, m := range h.next.Mounts {
		switch {
		case h.stillMounted() || m.Path != h.mount.Path || m.Init:
		case m.Claim == "":
			return fmt.Sprintf("%s is now an emptyDir", m.Path), true
		default:
			return fmt.Sprintf("%s is now the claim %s", m.Path, m.Claim), true
		}
	}
	open := openOn(*h.next, h.volume.Claim)
	isFolder := func(f evidence.OpenFile) bool { return f.Folder }
	isStillOpen := func(f evidence.OpenFile) bool { return slices.Contains(open, f) }
	if slices.ContainsFunc(held, isFolder) && !slices.ContainsFunc(held, isStillOpen) {
		return "the old pod worked in that folder, and the new one does not", true
	}
	if !h.stillMounted() {
		return "the new pod does not mount the claim", false
	}
	for _, file := range made {
		inOldPlace := file.claim == h.mount.Claim || file.claim == "" && isWithin(file.Path, string(h.mount.Path))
		continues := func(old evidence.FileTimes) bool { return seriesOf(old.Path) == seriesOf(file.Path) }
		switch {
		case !inOldPlace:
		case slices.ContainsFunc(unused, continues):
			return "", false
		case !isStrong:
			sign = "the new pod made " + file.String()
			isStrong = len(held) > 0 && isStillOpen(evidence.OpenFile{Claim: file.claim, Path: file.Path, Write: true})
		}
	}
	return sign, isStrong
}
