// Package replay judges saved evidence again, with no cluster.
package replay

import (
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
	runs, err := load(dir)
	if err != nil {
		return result.Report{}, err
	}
	if options.Scenario != "" {
		err = replaceMatchers(runs, options.Scenario, options.Set)
		if err != nil {
			return result.Report{}, err
		}
	}
	r := result.Report{APIVersion: scenario.APIVersion}
	sources := map[string]string{}
	for _, run := range runs {
		judged := run.judge()
		// Two folders may each hold a run of one scenario.
		if slices.ContainsFunc(r.Scenarios, func(s result.Scenario) bool { return s.Name == judged.Name }) {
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
	r.Scenarios = append(r.Scenarios, withoutEvidence(runs)...)
	r = r.Completed()
	if options.Out == "" {
		return r, nil
	}
	return r, save(r, sources, dir, options.Out)
}

// judge adds what the evidence does not hold, and only the report of the live run knows.
func (s savedRun) judge() result.Scenario {
	result := check.Judge(s.run)
	for _, step := range result.Steps {
		result.Seconds += step.Seconds
	}
	if s.live != nil {
		result.Of, result.Matrix, result.Versions = s.live.Of, s.live.Matrix, s.live.Versions
		result.Seconds, result.Attempts = s.live.Seconds, s.live.Attempts
	}
	return result
}

// withoutEvidence gives an error for each scenario that the runs' reports name and that left no evidence.
// A run that was cut short would otherwise be judged green.
func withoutEvidence(runs []savedRun) []result.Scenario {
	var results []result.Scenario
	known := map[string]bool{}
	for _, s := range runs {
		known[s.run.Scenario] = true
		if s.live != nil {
			known[s.live.Name] = true
		}
	}
	for _, s := range runs {
		for _, live := range s.siblings {
			if !known[live.Name] {
				known[live.Name] = true
				results = append(results, result.Scenario{
					Name: live.Name, File: live.File, Of: live.Of, Matrix: live.Matrix, Verdict: finding.Error,
					NotRun: true, Errors: []string{"the report names it, but it has no " + evidence.File},
				})
			}
		}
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
