package main

import (
	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report DIR... --out DIR",
		Short: "Merge shards, and write the reports again",
		Long: `Merge the reports and evidence of shards, and write the four reports again.
Every report in a DIR is read, at any depth.
The exit code is the one that a single run of them all would have had; a missing shard is 3.`,
		Example: "  rehearse report shard-1 shard-2 --out night --baseline last-night",
		Args:    needs("a folder with a report.json"),
	}
	out := cmd.Flags().String("out", suite.DefaultOut, "write the merged reports and evidence to `DIR`")
	baseline := cmd.Flags().String("baseline", "", "mark what is new, still failing and fixed since the report in `DIR`")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		merged, err := outdir.Merge(dirs, *out, *baseline)
		if err != nil {
			return err
		}
		if *baseline != "" {
			earlier, err := outdir.ReadBaseline(*baseline)
			if err != nil {
				return err
			}
			merged.Compare(earlier)
		}
		err = merged.Save(*out)
		if err != nil {
			return cannotTell(err)
		}
		for _, s := range merged.Scenarios {
			printer(cmd).Scenario(s)
		}
		printer(cmd).Totals(merged.Report, *out)
		return exit{code: merged.ExitCode()}
	}
	return cmd
}
