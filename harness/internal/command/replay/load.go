package replay

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

// saved is all that a folder holds, at any depth.
type saved struct {
	runs    []savedRun
	reports []savedReport
}

// savedRun is one folder of evidence.
type savedRun struct {
	// dir is the folder, and relative the way to it from the folder that is judged.
	dir, relative string
	run           *evidence.Run
	// live is its result in the report beside it, if there is one.
	live *result.Scenario
}

type savedReport struct {
	result.Report
	// relative is the way to its folder from the folder that is judged.
	relative string
}

var attemptSuffix = regexp.MustCompile(`\.attempt-\d+$`)

// load reads every run and every report under root. Its error is input.Problems.
func load(root string) (all saved, err error) {
	folders, err := outdir.Folders(root)
	if err != nil {
		return all, err
	}
	var problems input.Problems
	// The report beside root tells only of root's own run, which can be judged without it.
	beside, _ := outdir.Read(filepath.Join(root, ".."))
	reportIn := map[string]result.Report{filepath.Join(root, ".."): beside}
	for _, dir := range folders {
		if outdir.Exists(dir) {
			reportIn[dir], err = outdir.Read(dir)
			problems.Gather(err)
			all.reports = append(all.reports, savedReport{reportIn[dir].Completed(), input.RelativeTo(root, dir)})
		}
	}
	folders = slices.DeleteFunc(folders, func(dir string) bool { return evidence.Find(dir) == "" })
	if len(folders) == 0 {
		problems.Add(input.Pos{File: root}, "no %s is in this folder, at any depth", evidence.File)
	}
	for _, dir := range folders {
		// An attempt that was made again has no verdict of its own.
		if final := attemptSuffix.ReplaceAllString(dir, ""); final != dir && slices.Contains(folders, final) {
			continue
		}
		run, err := evidence.Load(dir)
		if err != nil {
			problems.Gather(err)
			continue
		}
		live := resultOf(dir, run, reportIn[filepath.Join(dir, "..")])
		all.runs = append(all.runs, savedRun{dir: dir, relative: input.RelativeTo(root, dir), run: run, live: live})
	}
	return all, problems.Err()
}

// resultOf finds a run in the report beside it. That may be a result which says that the run did not end.
func resultOf(dir string, run *evidence.Run, r result.Report) *result.Scenario {
	absolute, _ := filepath.Abs(dir) // without it, only the live result is lost
	for _, s := range r.Completed().Scenarios {
		if s.Evidence == filepath.Base(absolute) || s.NotRun && s.Name == run.Scenario {
			return &s
		}
	}
	return nil
}
