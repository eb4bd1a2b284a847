package gitops

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// CIPattern matches the files of values that chart-testing installs a chart with.
const CIPattern = "ci/*-values.yaml"

// CIValues is one such file.
type CIValues struct {
	// File is its path in the chart.
	File string
	// Old is the same as New if the old revision lacks the file. Nobody upgrades from the defaults to a test's values.
	Old, New scenario.Values
	IsNew    bool
}

// CIValues gives the files of a comparison's new side, if its path is one local chart. Its error is input.Problems.
func (r *Reading) CIValues(ctx context.Context) (all []CIValues, err error) {
	if len(r.comparisons) != 1 || len(r.Releases) != 1 || r.Releases[0].Origin != chartID {
		return nil, nil
	}
	c := r.comparisons[0]
	var problems input.Problems
	read := func(file string) scenario.Values {
		renderer := &source.Renderer{Fetcher: c.fetcher}
		values := renderer.Values(ctx, &scenario.Helm{ValuesFiles: scenario.Texts(input.Pos{}, file)})
		problems.Gather(renderer.Err())
		return values
	}
	for _, entry := range search(filepath.Join(c.next.files.path, path.Dir(CIPattern)), nil) {
		name := filepath.ToSlash(below(c.next.files.path, entry.Path))
		if !isCIValues(name) {
			continue
		}
		old := filepath.Join(c.old.files.path, name)
		v := CIValues{File: name, New: read(entry.Path), IsNew: !exists(old)}
		if v.Old = v.New; !v.IsNew {
			v.Old = read(old)
		}
		all = append(all, v)
	}
	return all, r.Explain(problems.Err())
}

func isCIValues(name string) bool {
	matches, _ := path.Match(CIPattern, name) // the pattern is valid
	return matches
}

// Cell is what the change does to a chart with one of its CIValues. File is empty for the chart's defaults.
type Cell struct {
	File string
	Outcome
}

// outcomesOf gives what the change does to a release that a file goes into, in each cell that the file is a part of.
func (c *comparison) outcomesOf(id string, f *changedFile) (outcomes []Outcome) {
	if c.reading.Cells == nil {
		return []Outcome{c.outcomes[c.names[id]]}
	}
	name := c.nameInCells(f)
	for _, cell := range c.reading.Cells {
		if !isCIValues(name) || cell.File == name {
			outcomes = append(outcomes, cell.Outcome)
		}
	}
	return outcomes
}

func (c *comparison) nameInCells(f *changedFile) string {
	return filepath.ToSlash(below(c.next.files.path, f.paths[c.next]))
}

// isCell reports whether a file gave the values of a cell, or was one of those and is deleted.
func (c *comparison) isCell(f *changedFile) bool {
	name := c.nameInCells(f)
	return isCIValues(name) && c.reading.Cells != nil &&
		(!exists(f.paths[c.next]) || slices.ContainsFunc(c.reading.Cells, func(cell Cell) bool { return cell.File == name }))
}

// NoteLeftOut says that a cell is not rehearsed, and why.
func (r *Reading) NoteLeftOut(file, why string) {
	r.note("the chart is not rehearsed with " + cmp.Or(file, "its default values") + ": " + why)
}
