package result

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// MostShards is the limit on N in I/N.
const MostShards = 1000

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

// Completed adds an error for each of its planned scenarios that has no result,
// so that a run cut short never looks green.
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
			all = append(all, Scenario{
				Name: p.Name, File: p.File, Of: p.Of, Matrix: p.Matrix,
				Verdict: finding.Error, NotRun: true, Errors: []string{why},
			})
		}
	}
	r.Scenarios = OrEmpty(slices.Concat(all, results))
	for i := range r.Scenarios {
		r.Scenarios[i].Fill()
	}
	r.Verdict = r.Overall()
	return r
}

// Fill leaves no field null.
func (s *Scenario) Fill() {
	s.Findings, s.Errors, s.NotReproduced = OrEmpty(s.Findings), OrEmpty(s.Errors), OrEmpty(s.NotReproduced)
	s.Notes, s.Steps = OrEmpty(s.Notes), OrEmpty(s.Steps)
	if s.Images == nil {
		s.Images = map[string]string{}
	}
	for _, findings := range [][]finding.Finding{s.Findings, s.Fixed} {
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
