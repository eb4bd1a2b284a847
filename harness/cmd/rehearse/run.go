package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run PATH...",
		Short: "Run scenarios, each in a kind cluster of its own",
		Long:  "Run scenarios, each in a kind cluster of its own. A folder is searched for files with kind: Scenario.",
		Example: `  rehearse run scenario.yaml
  rehearse run scenario.yaml --set to=2.1.0 --keep
  rehearse run scenarios/ --out results --parallel 2`,
		Args: needs("a scenario file or a folder"),
	}
	flags := addLoadFlags(cmd)
	var options harness.RunOptions
	cmd.Flags().StringVar(&options.Out, "out", harness.DefaultOut, "write the report and the evidence to `DIR`")
	cmd.Flags().BoolVar(&options.Keep, "keep", false, "leave each cluster running, until rehearse clean")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "fail on warnings and on faults of the starting stack too")
	parallel := cmd.Flags().Int("parallel", 1, "run up to `N` clusters at a time")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *parallel < 1 {
			return errors.New("--parallel must be at least 1")
		}
		scenarios, err := flags.load(cmd, paths)
		if err != nil {
			return err
		}
		// An earlier run's report must not outlive the start of this one.
		if _, err := harness.WriteReport(options.Out, nil); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		all, err := runAll(cmd, scenarios, options, *parallel)
		if err != nil {
			return cannotTell(fmt.Errorf("writing the report: %w", err))
		}
		printer(cmd).Totals(all, options.Out)
		return exit{code: all.ExitCode()}
	}
	return cmd
}

// runAll writes the report again as each scenario ends, so that a run that is killed leaves one.
func runAll(cmd *cobra.Command, scenarios []*harness.Scenario, options harness.RunOptions, parallel int) (all harness.Report, err error) {
	progress, stop := report.NewProgress(cmd.ErrOrStderr(), terminalWidth(cmd.ErrOrStderr()))
	defer stop()
	options.Progress = progress
	results := make([]harness.Result, len(scenarios))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, s := range scenarios {
		group.Go(func() error {
			result := s.Run(cmd.Context(), options)
			progress.Around(func() {
				results[i] = result
				printer(cmd).Scenario(result)
				all, err = harness.WriteReport(options.Out, slices.DeleteFunc(slices.Clone(results), func(r harness.Result) bool { return r.Name == "" }))
			})
			return nil
		})
	}
	_ = group.Wait()
	return all, err
}
