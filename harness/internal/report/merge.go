package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Shard is one of several runs that share out the scenarios. The zero Shard is a whole run.
type Shard struct {
	Index int `json:"index"`
	Of    int `json:"of"`
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Of) }

// Planned is a scenario, or a cell of a matrix, that some shard is to run.
type Planned struct {
	Name   string            `json:"name"`
	File   string            `json:"file"`
	Of     string            `json:"of"`
	Matrix map[string]string `json:"matrix,omitempty"`
	Shard  Shard             `json:"shard,omitzero"`
}

// Completed adds an error for each of its planned scenarios that has no result, so that a run cut short never looks green.
func (r Report) Completed() Report {
	results, all := slices.Clone(r.Scenarios), []Scenario{}
	for _, p := range r.Planned {
		if i := slices.IndexFunc(results, func(s Scenario) bool { return s.Name == p.Name }); i >= 0 {
			all, results = append(all, results[i]), slices.Delete(results, i, i+1)
		} else if r.Shard == (Shard{}) || r.Shard == p.Shard {
			why := "it has no result; its run has not ended, or was killed"
			if slices.Contains(r.MissingShards, p.Shard) {
				why = "it has no result; the report of shard " + p.Shard.String() + " is missing"
			}
			all = append(all, Scenario{Name: p.Name, File: p.File, Of: p.Of, Matrix: p.Matrix, Verdict: Error, NotRun: true, Errors: []string{why}})
		}
	}
	r.Scenarios = OrEmpty(slices.Concat(all, results))
	for i := range r.Scenarios {
		r.Scenarios[i].fill()
	}
	return r
}

// fill leaves no field null.
func (s *Scenario) fill() {
	s.Findings, s.Errors, s.NotReproduced, s.Notes, s.Steps = OrEmpty(s.Findings), OrEmpty(s.Errors), OrEmpty(s.NotReproduced), OrEmpty(s.Notes), OrEmpty(s.Steps)
	if s.Images == nil {
		s.Images = map[string]string{}
	}
	for _, findings := range [][]Finding{s.Findings, s.Fixed} {
		for i, f := range findings {
			findings[i].CausedBy, findings[i].Pods = OrEmpty(f.CausedBy), OrEmpty(f.Pods)
		}
	}
	for i, step := range s.Steps {
		s.Steps[i].Idle, s.Steps[i].Unavailable = OrEmpty(step.Idle), OrEmpty(step.Unavailable)
	}
}

// OrEmpty copies a list so that JSON has [] for it, never null.
func OrEmpty[T any](list []T) []T { return append([]T{}, list...) }

const maxReportBytes = 256 << 20

// ReadJSON reads a file that WriteJSON wrote, in this version of the format. Its error is scenario.Problems.
func ReadJSON[T any](file string) (value T, err error) {
	var head struct{ APIVersion string }
	data, err := scenario.ReadFile(file, maxReportBytes)
	if data = scenario.ToUTF8(data); err == nil {
		err = cmp.Or(json.Unmarshal(data, &head), json.Unmarshal(data, &value))
	}
	if err == nil && head.APIVersion != scenario.APIVersion {
		err = fmt.Errorf("its apiVersion is %q, and this rehearse reads %s", head.APIVersion, scenario.APIVersion)
	}
	if err != nil {
		return value, scenario.Problems{{Pos: scenario.Pos{File: file}, Message: err.Error()}}
	}
	return value, nil
}

// find takes a folder with a report, or a folder of such folders, as CI systems download artifacts.
func find(dirs []string, except string) (found []string, err error) {
	for _, dir := range dirs {
		candidates := []string{dir}
		if _, err := os.Stat(filepath.Join(dir, jsonFile)); err != nil {
			entries, _ := os.ReadDir(dir) // it has no report either way
			candidates = nil
			for _, entry := range entries {
				inner := filepath.Join(dir, entry.Name())
				if _, err := os.Stat(filepath.Join(inner, jsonFile)); err == nil && !sameFolder(inner, except) {
					candidates = append(candidates, inner)
				}
			}
		}
		if candidates == nil {
			return nil, scenario.Problems{{Pos: scenario.Pos{File: dir}, Message: "no " + jsonFile + " is in this folder, or in the folders in it"}}
		}
		for _, c := range candidates {
			if !slices.ContainsFunc(found, func(other string) bool { return sameFolder(c, other) }) {
				found = append(found, c)
			}
		}
	}
	return found, nil
}

func sameFolder(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(first, second)
}

// Merged is several reports as one.
type Merged struct {
	Report
	// from maps each scenario to the folder that it was read from.
	from map[string]string
}

// Merge reads the reports in folders. out is not searched for one. Its error is scenario.Problems.
func Merge(dirs []string, out string) (Merged, error) {
	m := Merged{Report{APIVersion: scenario.APIVersion}, map[string]string{}}
	dirs, err := find(dirs, out)
	problems, _ := errors.AsType[scenario.Problems](err)
	var shards []Shard
	for _, dir := range dirs {
		r, err := ReadJSON[Report](filepath.Join(dir, jsonFile))
		problems.Gather(err)
		if r.Shard.Of > 0 {
			if shards = append(shards, r.Shard); r.Shard.Of != shards[0].Of || r.Shard.Of > MostShards {
				problems.Add(scenario.Pos{File: dir}, "shard %s is not of the same run as shard %s", r.Shard, shards[0])
			}
		}
		for _, s := range slices.DeleteFunc(r.Scenarios, func(s Scenario) bool { return s.NotRun }) {
			// To keep either could hide a failure.
			if other, twice := m.from[s.Name]; twice {
				problems.Add(scenario.Pos{File: dir}, "%s has a result in %s too", s.Name, other)
			}
			m.from[s.Name], m.Scenarios = dir, append(m.Scenarios, s)
		}
		for _, p := range r.Planned {
			if !slices.ContainsFunc(m.Planned, func(other Planned) bool { return other.Name == p.Name }) {
				m.Planned = append(m.Planned, p)
			}
		}
		m.MissingShards, m.Conclusion = append(m.MissingShards, r.MissingShards...), append(m.Conclusion, r.Conclusion...)
	}
	if len(problems) > 0 {
		return m, problems.Err()
	}
	if m.MissingShards == nil && shards != nil {
		for i := range shards[0].Of {
			m.MissingShards = append(m.MissingShards, Shard{i + 1, shards[0].Of})
		}
	}
	m.MissingShards = slices.DeleteFunc(m.MissingShards, func(s Shard) bool { return slices.Contains(shards, s) })
	m.Report = m.Completed()
	return m, nil
}

// MostShards is the limit on N in I/N.
const MostShards = 1000

// Save writes the reports into out, and copies each scenario's evidence beside them.
// If a user's file is in the way it writes nothing, and its error is scenario.Problems.
func (m Merged) Save(out string) error {
	sources := map[string]string{}
	for _, s := range m.Scenarios {
		folders := []string{s.Evidence}
		for _, a := range s.Attempts {
			folders = append(folders, a.Evidence)
		}
		for _, folder := range folders {
			// The name comes from a file, and must not lead out of the folder.
			if folder == scenario.SafeName(folder) && m.from[s.Name] != "" {
				sources[folder] = filepath.Join(m.from[s.Name], folder)
			}
		}
	}
	return m.WriteWithEvidence(out, sources)
}
