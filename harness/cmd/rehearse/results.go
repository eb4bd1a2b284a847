package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/suite"
)

// results prints each result as it comes, and writes the reports again, so that a command that is killed leaves some.
type results struct {
	report.Report
	printer  report.Printer
	out      string
	progress *report.Progress
	stop     func()
	err      error
}

func startProgress(cmd *cobra.Command) (*report.Progress, func()) {
	return report.NewProgress(cmd.ErrOrStderr(), terminalWidth(cmd.ErrOrStderr()))
}

// startResults also sets the options' Progress. end must follow.
func startResults(cmd *cobra.Command, options *suite.RunOptions, empty report.Report) (*results, error) {
	r := &results{Report: empty, printer: printer(cmd), out: options.Out}
	r.APIVersion = scenario.APIVersion
	// An earlier run's reports must not outlive the start of this one.
	if err := r.Completed().Write(r.out); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	r.progress, r.stop = startProgress(cmd)
	options.Progress = r.progress
	return r, nil
}

func (r *results) add(result report.Scenario) {
	r.progress.Around(func() {
		r.printer.Scenario(result)
		r.Scenarios = append(r.Scenarios, result)
		r.err = r.Completed().Write(r.out)
	})
}

func (r *results) end(conclusion []string, code int) error {
	r.stop()
	if r.Conclusion = conclusion; conclusion != nil {
		r.err = r.Completed().Write(r.out)
	}
	if r.err != nil {
		return cannotTell(fmt.Errorf("writing the reports: %w", r.err))
	}
	r.printer.Totals(r.Completed(), r.out)
	return exit{code: code}
}
