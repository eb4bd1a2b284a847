package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

var (
	// notData matches the files that programs make anew without any loss: logs, locks and temporary files.
	notData = regexp.MustCompile(`(?i)(^|[./_-])(log|pid|lock|lck|tmp|sock|out|err)([._-]?\d[\w.:-]*)?(\.gz|\.txt)?$`)
	// scratchFolder matches the folders whose files are seldom worth keeping.
	scratchFolder = regexp.MustCompile(`(?i)(^|[./_-])(caches?|te?mp|logs?|scratch)/`)
	// A serial number in a file's name, or a date in a folder's, makes it one of a series. A version does not.
	serialInName = regexp.MustCompile(`(^|[^v\d])\d[\da-fA-F]*`)
	dateInFolder = regexp.MustCompile(`[^/]*\d{4}[^/]*`)
)

func isData(name evidence.UnscrubbedText) bool { return !notData.MatchString(path.Base(string(name))) }

// seriesOf is the same for files that a program makes one after another, such as segments or dated backups.
func seriesOf(name evidence.UnscrubbedText) string {
	folder, base := path.Split(string(name))
	return dateInFolder.ReplaceAllString(folder, "#") + serialInName.ReplaceAllString(base, "$1#")
}

// isWithin reports whether a path is a folder, or is under it. The folder "." holds every relative path.
func isWithin(name evidence.UnscrubbedText, folder string) bool {
	return folder == "." || strings.HasPrefix(string(name)+"/", folder+"/")
}

// commonFolder gives the deepest folder that holds all of some files, which must be at least one.
func commonFolder(files []evidence.OpenFile) string {
	common := string(files[0].Path)
	if !files[0].Folder {
		common = path.Dir(common)
	}
	for _, file := range files {
		for !isWithin(file.Path, common) && common != "/" {
			common = path.Dir(common)
		}
	}
	return common
}

func predates(file evidence.FileTimes, started time.Time) bool { return file.Created.Before(started) }

func usedSince(file evidence.FileTimes, started time.Time) bool {
	return !file.Read.Before(started) || !file.Modified.Before(started)
}

// showsNextRead reports whether Linux would have recorded a read of a file. It records only the first after a change.
func showsNextRead(file evidence.FileTimes) bool {
	return !file.Read.After(file.Modified) || !file.Read.After(file.Changed)
}

// mountOf gives the mount of a claim in a pod. One in a main container comes first.
func mountOf(pod evidence.PodFiles, claim evidence.Ref) (evidence.Mount, bool) {
	i := slices.IndexFunc(pod.Mounts, func(m evidence.Mount) bool { return m.Claim == claim.Name })
	if i < 0 || pod.Namespace != claim.Namespace {
		return evidence.Mount{}, false
	}
	return pod.Mounts[i], true
}

// openOn gives a pod's working folders on a claim, and the data files that it has open there.
func openOn(pod evidence.PodFiles, claim evidence.Ref) []evidence.OpenFile {
	return slices.DeleteFunc(slices.Clone(pod.Open), func(f evidence.OpenFile) bool {
		return pod.Namespace != claim.Namespace || f.Claim != claim.Name || !f.Folder && !isData(f.Path)
	})
}

func dataFiles(files []evidence.FileTimes) []evidence.FileTimes {
	return slices.DeleteFunc(slices.Clone(files), func(f evidence.FileTimes) bool { return !isData(f.Path) })
}
