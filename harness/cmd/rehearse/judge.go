package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/replay"
)

func judgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "judge DIR",
		Short: "Judge saved evidence again, with no cluster",
		Long: `Judge saved evidence again, with no cluster. DIR is one run's folder, or holds several at any depth.
It is never changed. The exit codes are those of run; a missing shard, or evidence that is lost, is 3.`,
		Example: `  rehearse judge rehearse-out
  rehearse judge rehearse-out/upgrade --scenario upgrade.yaml --out judged`,
		Args: exactly(1, "one folder of evidence"),
	}
	var options replay.Options
	cmd.Flags().StringVar(&options.Out, "out", "", "write the reports and a copy of the evidence to `DIR`")
	cmd.Flags().StringVar(&options.Scenario, "scenario", "", "take allow and expect from this scenario `FILE`")
	set := cmd.Flags().StringArray("set", nil, "override a variable of that scenario, as `NAME=VALUE`; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) (err error) {
		if len(*set) > 0 && options.Scenario == "" {
			return errors.New("--set needs --scenario")
		}
		options.Set, err = parseSet(*set)
		if err != nil {
			return err
		}
		judged, err := replay.Judge(dirs[0], options)
		if err != nil {
			return cannotTell(err)
		}
		for _, s := range judged.Scenarios {
			printer(cmd).Scenario(s)
		}
		printer(cmd).Totals(judged, options.Out)
		return exit{code: judged.ExitCode()}
	}
	return cmd
}
