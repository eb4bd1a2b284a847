package outdir

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// Folders lists root and every folder under it, parents first. It follows links, and gives no folder twice.
// Its error is input.Problems: a folder that cannot be read may hold a failure.
func Folders(root string, except ...string) ([]string, error) {
	var problems input.Problems
	var found []string
	seen := map[string]bool{}
	for _, dir := range except {
		if dir != "" && !input.SameFile(dir, root) {
			seen[input.RealPath(dir)] = true
		}
	}
	for queue := []string{filepath.Clean(root)}; len(queue) > 0; queue = queue[1:] {
		dir, resolved := queue[0], input.RealPath(queue[0])
		// A link to a folder above root would bring in results that nobody asked for.
		if seen[resolved] || input.IsBelow(input.RealPath(root), resolved) {
			continue
		}
		seen[resolved], found = true, append(found, dir)
		entries, err := os.ReadDir(dir)
		if err != nil {
			problems.Add(input.Pos{}, "%v", err)
		}
		for _, entry := range entries {
			inner := filepath.Join(dir, entry.Name())
			if !entry.Type().IsRegular() && entry.Name() != ".git" && input.IsFolder(inner) {
				queue = append(queue, inner)
			}
		}
	}
	return found, problems.Err()
}

// Exists reports whether dir has a report.json, other than one that is plainly another tool's.
// One that is cut short or unreadable counts, so that reading it fails aloud.
func Exists(dir string) bool {
	file := filepath.Join(dir, report.JSONFile)
	_, err := os.Lstat(file)
	if err != nil {
		return false
	}
	if signed(file, jsonSignature) {
		return true
	}
	data, err := input.ReadFile(file, maxReportBytes)
	return err != nil || !json.Valid(data) || bytes.Contains(data, []byte(`"scenarios"`))
}

// Read reads the report.json in dir. Its error is input.Problems.
func Read(dir string) (result.Report, error) {
	r, err := ReadJSON[result.Report](filepath.Join(dir, report.JSONFile))
	convertFirstRelease(&r)
	return r, err
}

// stored is a report, and where it was found.
type stored struct {
	result.Report
	// dir is as the user would write it, and path is the same with links resolved.
	dir, path string
	// named is true if the user gave this very folder, as against one above it.
	named bool
	// ownShards are those that ran in this folder.
	ownShards []result.Shard
}

// readAll reads every report at any depth in dirs. It also gives the folders of evidence that have no report.
func readAll(dirs []string, except []string) (all []*stored, unreported []string, err error) {
	var problems input.Problems
	for _, root := range dirs {
		folders, err := Folders(root, except...)
		problems.Gather(err)
		for _, dir := range folders {
			if HoldsEvidence(dir) && !Exists(filepath.Join(dir, "..")) && !slices.Contains(unreported, dir) {
				unreported = append(unreported, dir)
			}
		}
		folders = slices.DeleteFunc(folders, func(dir string) bool { return !Exists(dir) })
		if len(folders) == 0 && err == nil {
			problems.Add(input.Pos{File: root}, "no %s of rehearse's is in this folder, at any depth", report.JSONFile)
		}
		for _, dir := range folders {
			path := input.RealPath(dir)
			if slices.ContainsFunc(all, func(other *stored) bool { return other.path == path }) {
				continue
			}
			r, err := Read(dir)
			problems.Gather(err)
			named := slices.ContainsFunc(dirs, func(given string) bool { return input.SameFile(given, dir) })
			all = append(all, &stored{Report: r, dir: dir, path: path, named: named})
		}
	}
	return all, unreported, problems.Err()
}
