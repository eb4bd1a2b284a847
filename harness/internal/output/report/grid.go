package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// grid is one matrix as a table: one variable runs across, and all the others down.
type grid struct {
	Name, Across string
	Down         []string
	Columns      []string
	Rows         []gridRow
}

type gridRow struct {
	Values []string
	// Cells is nil where the matrix has no such cell.
	Cells []*result.Scenario
}

// gridsOf gives the matrices, and then the scenarios that are in none.
func gridsOf(r result.Report) (grids []grid, singles []*result.Scenario) {
	var names []string
	cells := map[string][]*result.Scenario{}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		if len(s.Matrix) == 0 {
			singles = append(singles, s)
			continue
		}
		if cells[s.Of] == nil {
			names = append(names, s.Of)
		}
		cells[s.Of] = append(cells[s.Of], s)
	}
	for _, name := range names {
		grids = append(grids, newGrid(name, cells[name]))
	}
	return grids, singles
}

func newGrid(name string, cells []*result.Scenario) grid {
	all := map[string]string{}
	for _, s := range cells {
		maps.Copy(all, s.Matrix)
	}
	variables := slices.Sorted(maps.Keys(all))
	across := max(0, slices.Index(variables, "kubernetes"))
	g := grid{Name: name, Across: variables[across]}
	g.Down = slices.Delete(variables, across, across+1)
	value := func(s *result.Scenario, variable string) string { return cmp.Or(s.Matrix[variable], "(default)") }
	for _, s := range cells {
		if !slices.Contains(g.Columns, value(s, g.Across)) {
			g.Columns = append(g.Columns, value(s, g.Across))
		}
	}
	for _, s := range cells {
		var values []string
		for _, variable := range g.Down {
			values = append(values, value(s, variable))
		}
		column := slices.Index(g.Columns, value(s, g.Across))
		row := slices.IndexFunc(g.Rows, func(r gridRow) bool { return slices.Equal(r.Values, values) && r.Cells[column] == nil })
		if row < 0 {
			row, g.Rows = len(g.Rows), append(g.Rows, gridRow{values, make([]*result.Scenario, len(g.Columns))})
		}
		g.Rows[row].Cells[column] = s
	}
	return g
}
