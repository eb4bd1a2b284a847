package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// loadFlags are those of every command that reads scenarios.
type loadFlags struct {
	set     []string
	options harness.LoadOptions
}

func addLoadFlags(cmd *cobra.Command) *loadFlags {
	f := &loadFlags{}
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "override a variable, as `NAME=VALUE`; may be repeated")
	cmd.Flags().StringVar(&f.options.Mirror, "mirror", "", "serve every URL from `DIR`/HOST/PATH, with no network")
	addConfigFlag(cmd, &f.options.Config)
	return f
}

func addConfigFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "config", "", "the machine's configuration `FILE` (default $REHEARSE_CONFIG)")
}

func (f *loadFlags) load(cmd *cobra.Command, paths []string) ([]*harness.Scenario, error) {
	f.options.Set = map[string]string{}
	for _, pair := range f.set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--set takes NAME=VALUE, not %q", pair)
		}
		f.options.Set[name] = value
	}
	scenarios, err := harness.Load(cmd.Context(), paths, f.options)
	return scenarios, cannotTell(err)
}

func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s; see %[1]s --help", cmd.CommandPath(), what)
		}
		return nil
	}
}

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate PATH...",
		Short:   "Check scenarios and render all that they install, with no cluster",
		Example: "  rehearse validate scenarios/ --set to=2.1.0",
		Args:    needs("a scenario file or a folder"),
	}
	flags := addLoadFlags(cmd)
	cmd.Flags().BoolVar(&flags.options.AllowMissing, "allow-missing", false, "name the files that cannot be had, check all else, and do not fail for them")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		scenarios, err := flags.load(cmd, paths)
		if err != nil {
			return err
		}
		var unreachable []error
		for _, s := range scenarios {
			for _, warning := range s.Warnings() {
				cmd.PrintErrln("warning: " + report.Printable(warning))
			}
			switch {
			case s.Unreachable() == nil:
				cmd.Printf("ok  %s  (%s)\n", s.Name(), report.Printable(s.File()))
			case flags.options.AllowMissing:
				cmd.Printf("ok, but not all rendered  %s  (%s)\n", s.Name(), report.Printable(s.File()))
				for line := range strings.SplitSeq(s.Unreachable().Error(), "\n") {
					cmd.PrintErrln("warning: " + report.Printable(line))
				}
			default:
				unreachable = append(unreachable, s.Unreachable())
			}
		}
		return cannotTell(errors.Join(unreachable...))
	}
	return cmd
}
