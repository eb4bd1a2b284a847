// Package trial runs a scenario more than once, to prove a fix, to find one, or to name the change that brings a failure.
package trial

import (
	"context"
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/run"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/suite"
)

// Trial is one scenario under study. Its run as written is made once, and serves every question. It is not safe for concurrent use.
type Trial struct {
	scenario *suite.Scenario
	options  suite.RunOptions
	// Ran, if it is set, is told of each run as it ends.
	Ran func(report.Scenario)

	asWritten *outcome
	// fixes counts the candidates, whose runs each need a name.
	fixes int
}

// New runs nothing yet.
func New(s *suite.Scenario, options suite.RunOptions) *Trial {
	return &Trial{scenario: s, options: options.Filled()}
}

// Conclusion is the answer to a question.
type Conclusion struct {
	// Verdict is Pass for yes, Fail for no, and Error if the runs could not tell.
	Verdict report.Verdict
	// Lines say it in words, the gist first.
	Lines []string
}

func (c *Conclusion) say(format string, args ...any) {
	c.Lines = append(c.Lines, fmt.Sprintf(format, args...))
}

func conclude(verdict report.Verdict, format string, args ...any) Conclusion {
	return Conclusion{verdict, []string{fmt.Sprintf(format, args...)}}
}

// outcome is a run, judged by its findings and not by what it expects.
type outcome struct {
	result   report.Scenario
	evidence *evidence.Run
	faults   []report.Finding
}

func (t *Trial) expect() []scenario.Matcher { return t.scenario.Plan.Scenario.Expect }

// faults counts what fails the run, and what is expected and still there from the given step on.
func (t *Trial) faults(seen *evidence.Run, from int) []report.Finding {
	if len(seen.Steps) == 0 || check.BrokenStart(seen) {
		return nil
	}
	faults := check.Faults(check.Since(seen, from), t.expect(), t.options.Strict)
	for _, f := range check.Since(seen, 0) {
		if f.Step < from && f.Status == report.Failing {
			faults = append(faults, f)
		}
	}
	return faults
}

func (t *Trial) run(ctx context.Context, s *suite.Scenario, from int, then run.Then) *outcome {
	result, seen := s.Run(ctx, t.options, then)
	return t.ran(result, seen, from)
}

func (t *Trial) ran(result report.Scenario, seen *evidence.Run, from int) *outcome {
	if t.Ran != nil {
		t.Ran(result)
	}
	return &outcome{result, seen, t.faults(seen, from)}
}

// red gives the run as written, and why not to go on if it has no fault.
func (t *Trial) red(ctx context.Context, then run.Then) (*outcome, *Conclusion) {
	if t.asWritten == nil {
		t.asWritten = t.run(ctx, t.scenario, 0, then)
	}
	switch o := t.asWritten; {
	case len(o.faults) > 0:
		return o, nil
	case len(o.result.Errors) > 0:
		return o, new(conclude(report.Error, "could not tell whether the scenario is red: %s", o.result.Errors[0]))
	default:
		return o, new(conclude(report.Fail, "the scenario was never red: it has no fault as it is written"))
	}
}

// roots are the faults that no other fault caused.
func roots(faults []report.Finding) []report.Finding {
	return slices.DeleteFunc(slices.Clone(faults), func(f report.Finding) bool {
		return slices.ContainsFunc(faults, func(cause report.Finding) bool { return slices.Contains(f.CausedBy, cause.ID) })
	})
}
