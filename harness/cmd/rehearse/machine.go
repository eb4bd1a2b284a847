package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

func doctorCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Say what this machine lacks to run a cluster",
		Example: "  rehearse doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			machine, err := suite.Open(suite.LoadOptions{Config: path})
			if err != nil {
				return err
			}
			for _, d := range machine.Doctor(cmd.Context()) {
				switch line := d.Name + ": " + d.Found; {
				case d.Fatal:
					cmd.Println("MISSING  " + words.Printable(line+"; "+d.Advice))
					err = cannotTell(errors.New("this machine cannot run a cluster yet"))
				case d.Advice != "":
					cmd.Println("warning  " + words.Printable(line+"; "+d.Advice))
				default:
					cmd.Println("ok       " + words.Printable(line))
				}
			}
			return err
		},
	}
	addConfigFlag(cmd, &path)
	return cmd
}

func cleanCommand() *cobra.Command {
	var config string
	cmd := &cobra.Command{
		Use:     "clean",
		Short:   "Delete the clusters that earlier runs kept or lost",
		Long:    "Delete the clusters that earlier runs kept or lost. Clusters that are in use, or that rehearse did not create, are left alone.",
		Example: "  rehearse clean",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			deleted, err := harness.Clean(cmd.Context(), config)
			for _, name := range deleted {
				cmd.Println("deleted cluster " + name)
			}
			if deleted == nil && err == nil {
				cmd.Println("nothing to delete")
			}
			return cannotTell(err)
		},
	}
	addConfigFlag(cmd, &config)
	return cmd
}
