package plan

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
)

// CellName names the cell of a comparison that has a chart's file of values. An empty file is for its defaults.
func CellName(comparison, file string) string {
	if file == "" {
		return scenario.SafeName(comparison + ".defaults")
	}
	return scenario.SafeName(comparison + "." + strings.TrimSuffix(path.Base(file), ".yaml"))
}

// cell is a comparison of a chart, with one set of values.
type cell struct {
	*Plan
	file string
	err  error
}

// Cells builds a comparison of a chart with its defaults and with each of its ci/*-values.yaml. It gives the plans
// that differ, or else the first. Given names, it gives just those. It gives none if the chart has no such file.
//
// The first plan accounts for the changed files of all. Each one's Input has its Reading, and so keeps that.
func Cells(ctx context.Context, in Input, m Machine, names []string) ([]*Plan, error) {
	defaults := buildCell(ctx, in, m, gitops.CIValues{})
	if defaults.Plan == nil {
		return nil, defaults.err
	}
	files, err := defaults.Reading.CIValues(ctx)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	all := []cell{defaults}
	for _, values := range files {
		c := buildCell(ctx, in, m, values)
		if values.IsNew && c.failsAt(0) { // the old chart may refuse a value that is new
			values.Old = nil
			c = buildCell(ctx, in, m, values)
		}
		all = append(all, c)
	}
	var usable, leftOut []cell
	for _, c := range all {
		switch {
		case c.Plan != nil && c.Unreachable != nil:
			return nil, nil //nolint:nilerr // the plain comparison reports the download, and may be tried again
		case c.failsAt(0) && !c.isBrokenByChange(files):
			leftOut = append(leftOut, c)
		case c.err != nil:
			return nil, c.explained()
		default:
			usable = append(usable, c)
		}
	}
	if len(usable) == 0 {
		return nil, defaults.err
	}
	return account(ctx, choose(usable, names), usable, leftOut)
}

func buildCell(ctx context.Context, in Input, m Machine, values gitops.CIValues) cell {
	spec := *in.Scenario
	spec.Name.Value, spec.Cell = CellName(spec.Base, values.File), map[string]string{"values": "defaults"}
	if values.File != "" {
		spec.Cell["values"] = values.File
	}
	spec.Steps = slices.Clone(spec.Steps)
	in.Scenario, in.Charts = &spec, slices.Clone(in.Charts)
	in.Charts[0].Values, in.Charts[1].Values = values.Old, values.New
	c := cell{file: values.File}
	// A plan that is given its reading leaves the accounting to its caller.
	_, read, err := begin(ctx, in, m)
	if c.err = err; err == nil {
		c.Plan, c.err = Build(ctx, read.Input, m)
	}
	return c
}

// failsAt reports whether a step's chart could not be rendered.
func (c cell) failsAt(step int) bool {
	return c.Plan != nil && c.err != nil && slices.ContainsFunc(c.Stages[step].Changes, func(change *Change) bool {
		return change.New != nil && !change.New.Complete
	})
}

// isBrokenByChange is true of a new file of values that the new chart refuses too.
func (c cell) isBrokenByChange(files []gitops.CIValues) bool {
	return c.failsAt(1) && slices.ContainsFunc(files, func(v gitops.CIValues) bool { return v.File == c.file && v.IsNew })
}

// explained says which values the chart failed with.
func (c cell) explained() error {
	var problems input.Problems
	problems.Gather(c.err)
	for i := 0; c.file != "" && i < len(problems); i++ {
		problems[i].Message = "with " + c.file + ": " + problems[i].Message
	}
	return problems.Err()
}

func choose(usable []cell, names []string) []cell {
	chosen := slices.DeleteFunc(slices.Clone(usable), func(c cell) bool {
		if names != nil {
			return !slices.Contains(names, c.Scenario.Name.Value)
		}
		return !c.Stages[1].Differs()
	})
	if len(chosen) == 0 && names == nil {
		return usable[:1]
	}
	return chosen
}

func account(ctx context.Context, chosen, usable, leftOut []cell) (plans []*Plan, err error) {
	if len(chosen) == 0 {
		return nil, input.Problems{{Message: "the old chart cannot be rendered with the values that --only names"}}
	}
	first := chosen[0]
	for _, c := range usable {
		outcome := c.outcomes(1)[c.Reading.Releases[0].Name]
		outcome.Differs = c.Stages[1].Differs()
		first.Reading.Cells = append(first.Reading.Cells, gitops.Cell{File: c.file, Outcome: outcome})
		if outcome.Differs && !slices.ContainsFunc(chosen, func(other cell) bool { return other.Plan == c.Plan }) {
			first.Reading.NoteLeftOut(c.file, "--only leaves that out")
		}
	}
	for _, c := range leftOut {
		why, _, _ := strings.Cut(c.err.Error(), "\n")
		first.Reading.NoteLeftOut(c.file, "the old side cannot be rendered: "+why)
	}
	for _, c := range chosen {
		plans = append(plans, c.Plan)
	}
	// One cell with the defaults is the comparison as it would be with no such files.
	if len(chosen) == 1 && first.file == "" {
		first.Scenario.Name.Value, first.Scenario.Cell = first.Scenario.Base, nil
	}
	return plans, first.Reading.Explain(first.Reading.Account(ctx, first.outcomes))
}
