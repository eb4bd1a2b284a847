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

// savedRun is one folder of evidence.
type savedRun struct {
	// dir is the folder, and relative the way to it from the folder that is judged.
	dir, relative string
	run           *evidence.Run
	// live is its result in the report beside it, if there is one.
	live *result.Scenario
	// siblings are all the results in that report, if the report too is in the folder that is judged.
	siblings []result.Scenario
}

var attemptSuffix = regexp.MustCompile(`\.attempt-\d+$`)

// load reads every run under root. Its error is input.Problems.
func load(root string) ([]savedRun, error) {
	folders, err := outdir.Folders(root)
	if err != nil {
		return nil, err
	}
	folders = slices.DeleteFunc(folders, func(dir string) bool { return evidence.Find(dir) == "" })
	var problems input.Problems
	if len(folders) == 0 {
		problems.Add(input.Pos{File: root}, "no %s is in this folder, at any depth", evidence.File)
	}
	var runs []savedRun
	reports := map[string][]result.Scenario{}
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
		parent := filepath.Join(dir, "..")
		if _, read := reports[parent]; !read {
			reports[parent] = liveResults(parent)
		}
		runs = append(runs, newSavedRun(root, dir, run, reports[parent]))
	}
	return runs, problems.Err()
}

// liveResults gives none for a report that is missing or damaged: the evidence can be judged without it.
func liveResults(dir string) []result.Scenario {
	r, err := outdir.Read(dir)
	if err != nil {
		return nil
	}
	return r.Scenarios
}

func newSavedRun(root, dir string, run *evidence.Run, results []result.Scenario) savedRun {
	relative, _ := filepath.Rel(root, dir) // dir is under root
	absolute, _ := filepath.Abs(dir)       // without it, only the live result is lost
	s := savedRun{dir: dir, relative: filepath.ToSlash(relative), run: run}
	i := slices.IndexFunc(results, func(r result.Scenario) bool { return r.Evidence == filepath.Base(absolute) })
	if i >= 0 {
		s.live = &results[i]
	}
	if relative != "." {
		s.siblings = results
	}
	return s
}
