// Package replay judges saved evidence again, with no cluster.
package replay

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

// Options say how to judge saved evidence. The zero value judges it as it was, and writes nothing.
type Options struct {
	// Scenario is a file whose allow and expect take the place of those that the runs had. It is not rendered.
	Scenario string
	// Set overrides that scenario's variables.
	Set map[string]string
	// Out gets the reports, and a copy of the evidence. It may not be inside the folder that is judged.
	Out string
}

// Judge judges every run at any depth in dir, and changes nothing there. Bad input gives input.Problems.
func Judge(dir string, options Options) (result.Report, error) {
	all, err := load(dir)
	if err != nil {
		return result.Report{}, err
	}
	if options.Scenario != "" {
		err = replaceMatchers(all.runs, options.Scenario, options.Set)
		if err != nil {
			return result.Report{}, err
		}
	}
	r := result.Report{APIVersion: scenario.APIVersion}
	sources := map[string]string{}
	for _, run := range all.runs {
		judged := run.judge()
		// Two folders may each hold a run of one scenario.
		if hasResult(r, judged.Name) {
			judged.Name, judged.Of, judged.Matrix = run.relative, "", nil
		}
		judged.Evidence = scenario.SafeName(judged.Name)
		sources[judged.Evidence] = run.dir
		for i, attempt := range judged.Attempts {
			judged.Attempts[i].Evidence = judged.Evidence + filepath.Ext(filepath.Base(attempt.Evidence))
			sources[judged.Attempts[i].Evidence] = filepath.Join(run.dir, "..", filepath.Base(attempt.Evidence))
		}
		r.Scenarios = append(r.Scenarios, judged)
	}
	var reports []result.Report
	for _, stored := range all.reports {
		reports = append(reports, stored.Report)
		for _, s := range all.withoutEvidence(stored) {
			if hasResult(r, s.Name) {
				s.Name, s.Of, s.Matrix = stored.relative+"/"+s.Name, "", nil
			}
			r.Scenarios = append(r.Scenarios, s)
		}
	}
	r.MissingShards = outdir.MissingShards(reports)
	r = r.Completed()
	if options.Out == "" {
		return r, nil
	}
	return r, save(r, sources, dir, options.Out)
}

func hasResult(r result.Report, name string) bool {
	return slices.ContainsFunc(r.Scenarios, func(s result.Scenario) bool { return s.Name == name })
}

// judge adds what the evidence does not hold, and only the report of the live run knows.
func (s savedRun) judge() result.Scenario {
	judged := check.Judge(s.run)
	for _, step := range judged.Steps {
		judged.Seconds += step.Seconds
	}
	if s.live == nil {
		return judged
	}
	judged.Of, judged.Matrix, judged.Versions = s.live.Of, s.live.Matrix, s.live.Versions
	judged.Seconds, judged.Attempts = cmp.Or(s.live.Seconds, judged.Seconds), s.live.Attempts
	if s.live.NotRun && judged.Verdict == finding.Pass {
		judged.Verdict, judged.Reproduced = finding.Error, false
		judged.Errors = []string{"the report beside it has no result for it, so the evidence may be of an earlier run"}
	}
	return judged
}

// withoutEvidence gives a result for each scenario of a report that has no run to judge.
// A run that was cut short, or whose evidence was lost, would otherwise be judged green.
func (all saved) withoutEvidence(r savedReport) (results []result.Scenario) {
	for _, s := range r.Scenarios {
		// A merge lists what other folders may hold.
		mayBeElsewhere := s.MergedFrom != "" || s.NotRun && len(r.MissingShards) > 0
		isOf := func(run savedRun) bool {
			isBeside := path.Dir(run.relative) == r.relative && run.live != nil && run.live.Name == s.Name
			return isBeside || mayBeElsewhere && run.run.Scenario == s.Name
		}
		switch {
		case slices.ContainsFunc(all.runs, isOf):
			continue
		case s.Evidence == "" && !s.NotRun:
			// A check, or a pull request that changes nothing, saves none.
			s.Notes = append(s.Notes, "it saved no evidence, so this is the verdict in its report")
		default:
			s = result.Scenario{
				Name: s.Name, File: s.File, Of: s.Of, Matrix: s.Matrix, Verdict: finding.Error,
				NotRun: true, Errors: []string{"the report names it, but it has no " + evidence.File},
			}
		}
		results = append(results, s)
	}
	return results
}

func save(r result.Report, sources map[string]string, dir, out string) error {
	changesDir := input.Within(out, dir)
	for name, from := range sources {
		to := filepath.Join(out, name)
		// Evidence that is already in its place is not copied.
		inPlace := input.Within(to, from) && input.Within(from, to)
		changesDir = changesDir || input.Within(to, dir) && !inPlace
	}
	if changesDir {
		return input.Problems{{Message: "--out " + out + " would change " + dir + "; choose a folder outside it"}}
	}
	return outdir.WriteWithEvidence(out, r, sources)
}
