package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/suite"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff {OLD NEW | SCENARIO}",
		Short: "Show what an upgrade changes and risks",
		Long: `Show what an upgrade changes and risks, with no cluster: versions, images and permissions; data that it deletes;
immutable fields; CRDs that lose versions or fields, or that Helm leaves stale; APIs that Kubernetes lacks; and
budgets that can never allow an eviction.

A side is manifests (a file, folder, kustomization, .j2 template or URL), a chart (a folder,
a .tgz, oci://NAME@VERSION, or NAME@VERSION with --repo), a built-in component as NAME@VERSION, or a scenario as FILE@STEP.

Exit 1 is a risk that would fail a run, and 2 is input that could not be read.`,
		Example: `  rehearse diff traefik@39.0.7 traefik@40.2.0 --repo https://traefik.github.io/charts -f values.yaml
  rehearse diff upgrade.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 || len(args) == 2 {
				return nil
			}
			return needs("OLD and NEW, or a scenario")(cmd, nil)
		},
	}
	flags, sides, format := addLoadFlags(cmd), addSideFlags(cmd), addFormatFlag(cmd, "text", "json", "markdown")
	strict := cmd.Flags().Bool("strict", false, "exit 1 on warnings too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags.options.AllowUnserved = true // that is a risk here, and not bad input
		var compared []*suite.Scenario
		var err error
		if len(args) == 1 {
			compared, err = loadOwnSteps(cmd, flags, args[0])
		} else {
			compared, err = loadSides(cmd, flags, args, *sides)
		}
		if err != nil {
			return cannotTell(err)
		}
		result := diff.New()
		for _, s := range compared {
			if s.Plan.Unreachable != nil {
				return cannotTell(s.Plan.Unreachable)
			}
			unread, notes := s.Unopened()
			result.Add(s.Plan, unread, slices.Concat(s.Warnings, notes))
		}
		if len(args) == 1 && len(result.Steps) == 0 {
			return errors.New("there is nothing to compare: no step upgrades, applies or deletes anything")
		}
		if err := printDiff(cmd, result, format.value); err != nil {
			return err
		}
		if len(result.Unread) > 0 {
			return errors.New("the diff is incomplete: it names changes that could not be read")
		}
		return exitIf(result.Fails(*strict))
	}
	return cmd
}

func addSideFlags(cmd *cobra.Command) *suite.Sides {
	var sides suite.Sides
	cmd.Flags().StringArrayVarP(&sides.Values, "values", "f", nil, "a `FILE` of values for both charts; may be repeated")
	cmd.Flags().StringArrayVar(&sides.OldValues, "old-values", nil, "a `FILE` of values for the old chart alone; may be repeated")
	cmd.Flags().StringArrayVar(&sides.NewValues, "new-values", nil, "a `FILE` of values for the new chart alone; may be repeated")
	cmd.Flags().StringArrayVar(&sides.Vars, "vars", nil, "a `FILE` of variables for templates; may be repeated")
	cmd.Flags().StringVar(&sides.Repo, "repo", "", "the `URL` of the repository of charts given as NAME@VERSION")
	cmd.Flags().StringVarP(&sides.Namespace, "namespace", "n", "", "the `NAME` of the namespace for a chart, and for objects that name none")
	cmd.Flags().StringVar(&sides.Release, "release", suite.DefaultRelease, "a chart's release `NAME`")
	cmd.Flags().StringVar(&sides.Kubernetes, "kubernetes", "1.34", "the `VERSION` that charts are rendered for")
	return &sides
}

func loadOwnSteps(cmd *cobra.Command, flags *loadFlags, path string) ([]*suite.Scenario, error) {
	loaded, err := flags.load(cmd, []string{path})
	return loaded.Scenarios, err
}

func loadSides(cmd *cobra.Command, flags *loadFlags, args []string, sides suite.Sides) ([]*suite.Scenario, error) {
	if err := flags.parse(); err != nil {
		return nil, err
	}
	machine, err := suite.Open(flags.options)
	if err != nil {
		return nil, err
	}
	both, err := machine.Between(cmd.Context(), args[0], args[1], sides)
	return []*suite.Scenario{both}, err
}

func printDiff(cmd *cobra.Command, result *diff.Report, format string) error {
	switch format {
	case "json":
		return printJSON(cmd, result)
	case "markdown":
		_, err := fmt.Fprint(cmd.OutOrStdout(), result.Markdown())
		return cannotTell(err)
	}
	printer(cmd).Lines(result.Text())
	return nil
}
