package suite

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// cells renders a chart at two revisions with each of its ci/*-values.yaml, as chart-testing does.
// It gives nothing for any other path, or if the user gives values.
func (m *Machine) cells(ctx context.Context, path, revision string, o Sides) (scenarios []*Scenario, err error) {
	files, _ := fs.Glob(os.DirFS(path), gitops.CIPattern) // the pattern is valid
	if !source.IsChartFolder(path) || files == nil || m.Render != "" || len(o.Values)+len(o.OldValues)+len(o.NewValues) > 0 {
		return nil, nil
	}
	// Here --only may name cells, in place of releases.
	var names []string
	for _, file := range append(files, "") {
		if name := plan.CellName(m.asItStands(path, o).Scenario.Base, file); slices.Contains(o.Only, name) {
			names = append(names, name)
		}
	}
	if names == nil && m.NoCells {
		return nil, nil
	}
	o.Only = slices.DeleteFunc(slices.Clone(o.Only), func(name string) bool { return slices.Contains(names, name) })
	var warnings []string
	fetcher := m.Fetcher(func(message string) { warnings = append(warnings, message) })
	in := m.comparison(path, path, revision, o)
	in.Scenario.Helm.Major = m.Helm
	plans, err := plan.Cells(ctx, in, m.forPlan(fetcher), names)
	var problems input.Problems
	problems.Gather(err)
	for _, p := range plans {
		s := &Scenario{Machine: m, Plan: p, input: p.Input, Warnings: warnings}
		problems.Gather(s.checkPlan(nil))
		scenarios, warnings = append(scenarios, s), nil
	}
	return scenarios, hideInProblems(problems)
}

// inputsSince gives the comparison of a path with the base, or one for each of its cells.
func (m *Machine) inputsSince(ctx context.Context, path string, o Sides) (inputs []plan.Input, err error) {
	cells, err := m.cells(ctx, path, m.Base, o)
	if err != nil {
		return nil, err
	} else if cells == nil {
		return []plan.Input{m.comparison(path, path, m.Base, o)}, nil
	}
	for _, s := range cells {
		inputs = append(inputs, s.input)
	}
	return inputs, nil
}
