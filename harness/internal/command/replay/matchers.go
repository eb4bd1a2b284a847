package replay

import (
	"reflect"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

// replaceMatchers gives the allow and expect in a file to the runs of that scenario.
// If no run has its name, it is meant for them all.
func replaceMatchers(runs []savedRun, file string, set map[string]string) error {
	cells, err := scenario.LoadMatchers(file, set, component.All())
	if err != nil {
		return err
	}
	matched := false
	for _, s := range runs {
		cell, isVariant := cellOf(s.run.Scenario, cells)
		if cell == nil {
			continue
		}
		matched = true
		apply(s.run, cell)
		// The other runs of verify, fix and bisect expect nothing.
		if isVariant {
			s.run.Expect = nil
		}
	}
	if matched {
		return nil
	}
	for _, cell := range cells {
		if !reflect.DeepEqual(cell.Allow, cells[0].Allow) || !reflect.DeepEqual(cell.Expect, cells[0].Expect) {
			const message = "its cells differ in allow or expect, and no run has the name of one; pick one with --set"
			return input.Problems{{Pos: input.Pos{File: file}, Message: message}}
		}
	}
	for _, s := range runs {
		apply(s.run, cells[0])
	}
	return nil
}

// cellOf finds the cell that a run was of. A variant is a run such as NAME.with-fix.
func cellOf(name string, cells []*scenario.Scenario) (cell *scenario.Scenario, isVariant bool) {
	for _, c := range cells {
		switch {
		case c.Name.Value == name:
			return c, false
		case c.Name.Value != "" && strings.HasPrefix(name, c.Name.Value+"."):
			cell = c
		}
	}
	return cell, cell != nil
}

func apply(run *evidence.Run, cell *scenario.Scenario) {
	// Built-in components' allowances come from no line of a file, and only rendering could give them again.
	builtIn := slices.DeleteFunc(run.Allow, func(m finding.Matcher) bool { return m.Line != 0 })
	run.Allow = slices.Concat(cell.Allow, builtIn)
	// A file of allowances says nothing about what to expect.
	if cell.Name.Value != "" {
		run.Expect = cell.Expect
	}
}
