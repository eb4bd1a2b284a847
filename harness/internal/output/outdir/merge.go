package outdir

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// Merged is several reports as one.
type Merged struct {
	result.Report
	// from maps each scenario to the report that it was read from.
	from map[string]*stored
}

// Merge reads the reports at any depth in dirs, other than under except. out is where the merge will be saved.
// Its error is input.Problems.
func Merge(dirs []string, out string, except ...string) (Merged, error) {
	reports, unreported, err := readAll(dirs, except)
	if err != nil {
		return Merged{}, err
	}
	var problems input.Problems
	for _, r := range reports {
		// There may be more shards than scenarios.
		if len(r.Scenarios)+len(r.Planned)+len(r.MissingShards) == 0 && r.Shard.Of == 0 {
			problems.Add(input.Pos{File: r.dir}, "its report has no scenarios")
		}
	}
	m, err := merge(reports, input.RealPath(out))
	problems.Gather(err)
	for _, dir := range unreported {
		m.Scenarios = append(m.Scenarios, result.Scenario{
			Name: filepath.ToSlash(dir), Verdict: finding.Error, NotRun: true,
			Errors: []string{"its evidence has no " + report.JSONFile + " beside it; rehearse judge can judge it"},
		})
	}
	m.Report = m.Completed()
	if len(problems)+len(m.Scenarios)+len(m.MissingShards) == 0 {
		problems.Add(input.Pos{File: strings.Join(dirs, ", ")}, "the reports have no scenarios")
	}
	return m, problems.Err()
}

// ReadBaseline is Merge for earlier results, of which there may be none.
func ReadBaseline(dir string) (result.Report, error) {
	reports, _, err := readAll([]string{dir}, nil)
	if err != nil {
		return result.Report{}, err
	}
	// Reports further down may be the very ones that are to be compared with it.
	if reports[0].named {
		reports = reports[:1]
	}
	m, err := merge(reports, input.RealPath(dir))
	return m.Report, err
}

func merge(reports []*stored, out string) (Merged, error) {
	m := Merged{result.Report{APIVersion: scenario.APIVersion}, map[string]*stored{}}
	var problems input.Problems
	var shards []result.Shard
	planned := map[string]bool{}
	current := withoutOutdated(reports, out)
	for _, r := range current {
		shards = append(shards, r.ownShards...)
		if r.Shard.Of > 0 && (r.Shard.Of != shards[0].Of || r.Shard.Of > result.MostShards) {
			problems.Add(input.Pos{File: r.dir}, "shard %s is not of the same run as shard %s", r.Shard, shards[0])
		}
		problems.Gather(m.addResults(r, out))
		for _, p := range r.Planned {
			if !planned[p.Name] {
				planned[p.Name], m.Planned = true, append(m.Planned, p)
			}
		}
		for _, t := range r.Trials {
			if !slices.ContainsFunc(m.Trials, func(had result.Trial) bool { return reflect.DeepEqual(had, t) }) {
				m.Trials, m.Conclusion = append(m.Trials, t), append(m.Conclusion, t.Conclusion...)
			}
		}
	}
	if len(problems) > 0 {
		return m, problems.Err()
	}
	m.MissingShards = absentShards(current)
	return m, nil
}

func (m *Merged) addResults(r *stored, out string) error {
	var problems input.Problems
	for _, s := range r.Scenarios {
		if r.isPlaceholder(s) {
			continue
		}
		if other := m.from[s.Name]; other != nil {
			first := m.Scenarios[slices.IndexFunc(m.Scenarios, func(had result.Scenario) bool { return had.Name == s.Name })]
			mayBeCopy := r.hasCopies() || other.hasCopies() || r.path == out || other.path == out ||
				input.IsBelow(r.path, other.path) || input.IsBelow(other.path, r.path)
			// To keep either of two results could hide a failure.
			if !mayBeCopy || !sameResult(first, s) {
				problems.Add(input.Pos{File: r.dir}, "%s has a result in %s too", s.Name, other.dir)
			}
			continue
		}
		if s.MergedFrom = input.RelativeTo(out, r.origin(s)); s.MergedFrom == "." {
			s.MergedFrom = ""
		}
		m.from[s.Name], m.Scenarios = r, append(m.Scenarios, s)
	}
	return problems.Err()
}

// Save writes the reports into out, and copies each scenario's evidence beside them.
// If a user's file is in the way it writes nothing, and its error is input.Problems.
func (m Merged) Save(out string) error {
	sources := map[string]string{}
	for _, s := range m.Scenarios {
		folders := []string{s.Evidence}
		for _, a := range s.Attempts {
			folders = append(folders, a.Evidence)
		}
		for _, folder := range folders {
			// The name comes from a file, and must not lead out of the folder.
			if folder == scenario.SafeName(folder) && m.from[s.Name] != nil {
				sources[folder] = filepath.Join(m.from[s.Name].dir, folder)
			}
		}
	}
	return WriteWithEvidence(out, m.Report, sources)
}
