package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

func addParallelFlag(cmd *cobra.Command) {
	cmd.Flags().Int("parallel", 0, "run up to `N` clusters at a time (default: as many as fit the machine, up to 4)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if given, _ := cmd.Flags().GetInt("parallel"); given < 1 && cmd.Flags().Changed("parallel") {
			return errors.New("--parallel must be at least 1")
		}
		return nil
	}
}

// parallel is 1 for a command that lacks the flag.
func parallel(cmd *cobra.Command, scenarios ...*suite.Scenario) int {
	given, err := cmd.Flags().GetInt("parallel")
	switch {
	case err != nil:
		return 1
	case given > 0:
		return given
	}
	return suite.DefaultParallel(cmd.Context(), scenarios...)
}
