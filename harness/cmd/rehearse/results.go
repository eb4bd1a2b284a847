package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/experiment"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// results prints each result as it comes, and writes the reports again, so that a command that is killed leaves some.
type results struct {
	result.Report
	printer  report.Printer
	out      string
	progress *report.Progress
	stop     func()
	err      error
	// openEnded is true if the runs are not known ahead. The command itself is then planned, until it ends.
	openEnded bool
	// printed holds, by name, the results that were printed before their clusters were deleted.
	printed map[string]result.Scenario
}

// startResults also sets the options' Progress. end must follow.
func startResults(cmd *cobra.Command, options *suite.RunOptions, empty result.Report) (*results, error) {
	mustCleanUp.Store(true)
	r := &results{Report: empty, printer: printer(cmd), openEnded: empty.Planned == nil}
	r.APIVersion, r.printed = scenario.APIVersion, map[string]result.Scenario{}
	if r.openEnded {
		r.Planned = []result.Planned{{Name: cmd.CommandPath()}}
	}
	lock, err := claimFolder(options.Out)
	if err == nil {
		// An earlier run's reports must not outlive the start of this one.
		r.out = lock.Path()
		err = outdir.Write(r.out, r.Completed())
	}
	if errors.Is(err, syscall.ENOSPC) {
		return nil, cannotTell(fmt.Errorf("--out: %w", err))
	} else if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	if r.out != options.Out {
		cmd.PrintErrln(words.Printable("another run is writing to " + options.Out + ", so this one writes to " + r.out))
	}
	progress, stop := report.NewProgress(cmd.ErrOrStderr(), terminalWidth(cmd.ErrOrStderr()))
	r.progress, r.stop = progress, func() { stop(); _ = lock.Close() }
	options.Out, options.Progress = r.out, progress
	return r, nil
}

// claimFolder locks the folder, or one inside it if another run has it, so that neither overwrites the other's verdict.
func claimFolder(out string) (*flock.Flock, error) {
	for n, dir := 2, out; ; n, dir = n+1, filepath.Join(out, fmt.Sprintf("concurrent.%d", n)) {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		if free, err := lock.TryLock(); free || err != nil {
			return lock, nil //nolint:nilerr // some file systems have no locks
		}
	}
}

// printEarly spares the user the wait for a cluster's deletion. The reports get only the final result.
func (r *results) printEarly(result result.Scenario) {
	r.progress.Around(func() {
		r.printer.Scenario(result)
		r.printed[result.Name] = result
	})
}

func (r *results) add(result result.Scenario) {
	r.progress.Around(func() {
		early := r.printed[result.Name]
		if early.Verdict != result.Verdict || !slices.Equal(early.Errors, result.Errors) || result.Attempts != nil {
			r.printer.Scenario(result)
		}
		r.Scenarios = append(r.Scenarios, result)
		r.err = outdir.Write(r.out, r.Completed())
	})
}

func (r *results) tell(conclusion experiment.Conclusion) {
	r.progress.Around(func() { r.printer.Lines(slices.Concat([]string{""}, conclusion.Lines, []string{""})) })
}

// end gives the command's exit code, which is the report's.
func (r *results) end() error {
	r.stop()
	if r.openEnded {
		r.Planned = nil
		r.err = outdir.Write(r.out, r.Completed())
	}
	if r.err != nil {
		return cannotTell(fmt.Errorf("writing the reports: %w", r.err))
	}
	r.printer.Totals(r.Completed(), r.out)
	return exit{code: r.Completed().ExitCode()}
}
