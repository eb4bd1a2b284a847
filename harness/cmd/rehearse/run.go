package main

import (
	"errors"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

func addRunFlags(cmd *cobra.Command) *suite.RunOptions {
	options := &suite.RunOptions{}
	cmd.Flags().StringVar(&options.Out, "out", suite.DefaultOut, "write the reports and the evidence to `DIR`")
	cmd.Flags().BoolVar(&options.Keep, "keep", false, "leave each cluster running, until rehearse clean")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "fail on warnings and on faults of the starting stack too")
	return options
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run PATH...",
		Short: "Run scenarios, each in a kind cluster of its own",
		Long: `Run scenarios, each in a kind cluster of its own. A folder is searched for files with kind: Scenario.

With --base, no scenario is needed: PATH is a Flux or Argo CD tree, a chart, a kustomization or manifests. What it
deploys at that revision is installed, and then upgraded to the working tree. If nothing changed, no cluster is made.`,
		Example: `  rehearse run scenario.yaml
  rehearse run clusters/prod --base origin/main --rollback
  rehearse run scenario.yaml --set to=2.1.0 --keep
  rehearse run scenarios/ --only kubernetes=1.33 --parallel 2
  rehearse run scenarios/ --shard 1/4 --retries 1 --out shard-1`,
		Args: needs("a scenario file or a folder"),
	}
	flags, options := addLoadFlags(cmd).withShard(cmd).withSettle(cmd).withRollback(cmd).withBase(cmd), addRunFlags(cmd)
	addParallelFlag(cmd)
	retries := cmd.Flags().Int("retries", 0, "run a scenario again, up to `N` times, after an infrastructure error; never after a finding")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *retries < 0 {
			return errors.New("--retries must be at least 0")
		}
		loaded, err := flags.load(cmd, paths)
		if err != nil {
			return err
		}
		results, err := startResults(cmd, options, result.Report{Shard: loaded.Shard, Planned: loaded.Planned})
		if err != nil {
			return err
		}
		var group errgroup.Group
		if len(loaded.Scenarios) > 1 {
			group.SetLimit(parallel(cmd, loaded.Scenarios...))
		}
		for _, s := range loaded.Scenarios {
			s.BeforeDeleting = results.printEarly
			group.Go(func() error {
				results.add(s.RunWithRetries(cmd.Context(), *options, *retries))
				return nil
			})
		}
		_ = group.Wait()
		return results.end()
	}
	return cmd
}
