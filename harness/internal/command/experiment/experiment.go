// Package experiment runs a scenario more than once, to prove a fix, to find one, or to name the change that brings a failure.
package experiment

import (
	"context"
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// Trial is one scenario under study. Its run as written is made once, and serves every question. It is not safe for concurrent use.
type Trial struct {
	scenario *suite.Scenario
	options  suite.RunOptions
	// Ran, if it is set, is told of each run as it ends.
	Ran func(result.Scenario)
	// Parallel, if it is above 1, lets Verify, Bisect and FirstBad run that many clusters at a time.
	Parallel int

	// runner makes one run. Tests put one in its place that needs no cluster.
	runner func(context.Context, *suite.Scenario, run.Then) *outcome
	// asWritten is the run with no fix, and repeated the second such run, if one was needed.
	asWritten, repeated *outcome
	// fixes counts the candidates, whose runs each need a name.
	fixes int
	early map[*suite.Scenario]*earlyRun
}

// New runs nothing yet.
func New(s *suite.Scenario, options suite.RunOptions) *Trial {
	options = options.Filled()
	runner := func(ctx context.Context, s *suite.Scenario, then run.Then) *outcome {
		return newOutcome(s.Run(ctx, options, then))
	}
	return &Trial{scenario: s, options: options, runner: runner, early: map[*suite.Scenario]*earlyRun{}}
}

// Conclusion is the answer to a question.
type Conclusion struct {
	// Verdict is Pass for yes, Fail for no, and Error if the runs could not tell.
	Verdict finding.Verdict
	// Lines say it in words, the gist first.
	Lines []string
}

func (c *Conclusion) say(format string, args ...any) {
	c.Lines = append(c.Lines, fmt.Sprintf(format, args...))
}

func conclude(verdict finding.Verdict, format string, args ...any) Conclusion {
	return Conclusion{verdict, []string{fmt.Sprintf(format, args...)}}
}

// outcome is a run, judged by its findings and not by what it expects.
type outcome struct {
	result   result.Scenario
	evidence *evidence.Run
	// since gives the findings of a step and those after it.
	since  func(step int) []finding.Finding
	faults []finding.Finding
}

func newOutcome(result result.Scenario, seen *evidence.Run) *outcome {
	return &outcome{result: result, evidence: seen, since: func(step int) []finding.Finding {
		if len(seen.Steps) == 0 || check.BrokenStart(seen) {
			return nil
		}
		return check.Since(seen, step)
	}}
}

func (t *Trial) expect() []finding.Matcher { return t.scenario.Plan.Scenario.Expect }

// faults counts what fails the run, and what is expected and still there from the given step on.
func (t *Trial) faults(o *outcome, from int) []finding.Finding {
	faults := check.Faults(o.since(from), t.expect(), t.options.Strict)
	for _, f := range o.since(0) {
		if f.Step < from && f.Status == finding.Failing {
			faults = append(faults, f)
		}
	}
	return faults
}

func (t *Trial) run(ctx context.Context, s *suite.Scenario, from int, then run.Then) *outcome {
	return t.ran(t.runner(ctx, s, then), from)
}

func (t *Trial) ran(o *outcome, from int) *outcome {
	if t.Ran != nil {
		t.Ran(o.result)
	}
	o.faults = t.faults(o, from)
	return o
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
		return o, new(conclude(finding.Error, "could not tell whether the scenario is red: %s", o.result.Errors[0]))
	default:
		return o, new(conclude(finding.Fail, "the scenario was never red: it has no fault as it is written"))
	}
}
