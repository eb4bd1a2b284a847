package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/diffreport"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff {OLD NEW | PATH --base REVISION | SCENARIO}",
		Short: "Show what an upgrade changes and risks",
		Long: `Show what an upgrade changes and risks, with no cluster: versions, images and permissions; data that it deletes;
immutable fields; CRDs that lose versions or fields, or that Helm leaves stale; APIs that Kubernetes lacks; and
budgets that can never allow an eviction.

A side is a Flux or Argo CD tree, manifests (a file, folder, kustomization, .j2 template or URL), a chart (a folder,
a .tgz, oci://NAME@VERSION, or NAME@VERSION with --repo), a built-in component as NAME@VERSION, or a scenario as FILE@STEP.

Exit 1 is a risk that would fail a run, and 2 is bad input, or a change that is not covered.`,
		Example: `  rehearse diff clusters/prod --base origin/main --format markdown
  rehearse diff traefik@39.0.7 traefik@40.2.0 --repo https://traefik.github.io/charts -f values.yaml
  rehearse diff upgrade.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 || len(args) == 2 {
				return nil
			}
			return needs("OLD and NEW, or a PATH with --base, or a scenario")(cmd, nil)
		},
	}
	flags, format := addLoadFlags(cmd), addFormatFlag(cmd, "text", "json", "markdown")
	sides := addSideFlags(cmd, flags, "")
	cmd.Flags().StringVar(&flags.options.Base, "base", "", "compare PATH at this Git `REVISION` with the working tree")
	flags.baseGiven = func() bool { return cmd.Flags().Changed("base") }
	strict := cmd.Flags().Bool("strict", false, "exit 1 on warnings too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		compared, err := loadCompared(cmd, flags, args, *sides)
		if err != nil {
			return err
		}
		result := diff.New()
		for _, s := range compared {
			if s.Plan.Unreachable != nil {
				return cannotTell(s.Plan.Unreachable)
			}
			unread, notes := s.Unread()
			result.Add(s.Plan, unread, notes)
		}
		if len(result.Steps) == 0 {
			return errors.New("there is nothing to compare: no step upgrades, applies or deletes anything")
		}
		if err := printDiff(cmd, result, format.value); err != nil {
			return err
		}
		if len(result.Unread) > 0 {
			return errors.New("the diff is incomplete: it names changes that are not covered")
		}
		return exitIf(result.Fails(*strict))
	}
	return cmd
}

// sideFlags are those that addSideFlags adds.
var sideFlags = []string{"values", "old-values", "new-values", "vars", "repo", "namespace", "release", "kubernetes", "skip", "render", "source"}

func addSideFlags(cmd *cobra.Command, load *loadFlags, defaultRelease string) *suite.Sides {
	sides, flags := &suite.Sides{}, cmd.Flags()
	flags.StringArrayVarP(&sides.Values, "values", "f", nil, "a `FILE` of values for both charts; may be repeated")
	flags.StringArrayVar(&sides.OldValues, "old-values", nil, "a `FILE` of values for the old chart alone; may be repeated")
	flags.StringArrayVar(&sides.NewValues, "new-values", nil, "a `FILE` of values for the new chart alone; may be repeated")
	flags.StringArrayVar(&sides.Vars, "vars", nil, "a `FILE` of variables for templates; may be repeated")
	flags.StringVar(&sides.Repo, "repo", "", "the `URL` of the repository of charts given as NAME@VERSION")
	flags.StringVarP(&sides.Namespace, "namespace", "n", "", "the `NAME` of the namespace for a chart, and for objects that name none")
	flags.StringVar(&sides.Release, "release", defaultRelease, "a chart's release `NAME`")
	flags.StringVar(&sides.Kubernetes, "kubernetes", "", "the `VERSION` that charts are rendered for"+kubernetesDefault)
	flags.StringArrayVar(&load.options.Skip, "skip", nil, skipUsage)
	load.addTreeFlags(cmd, "")
	return sides
}

// loadCompared renders two sides, a path at two revisions, or scenarios.
func loadCompared(cmd *cobra.Command, flags *loadFlags, args []string, sides suite.Sides) ([]*suite.Scenario, error) {
	if err := flags.parse(); err != nil {
		return nil, err
	}
	// diff reports unserved APIs as risks and lists the changes that are not covered, so neither stops loading.
	flags.options.AllowUnserved, flags.options.AllowUnread = true, true
	base := flags.options.Base
	switch {
	case base == "" && len(args) == 1:
		return loadScenarios(cmd, flags, args[0])
	case base != "" && len(args) != 1:
		return nil, errors.New("--base takes one PATH, not OLD and NEW")
	}
	machine, err := suite.Open(flags.options)
	if err != nil {
		return nil, err
	}
	sides.Only = flags.Only
	if base != "" {
		cells, err := machine.Since(cmd.Context(), args[0], base, sides)
		return cells, cannotTell(err)
	}
	both, err := machine.Between(cmd.Context(), args[0], args[1], sides)
	return []*suite.Scenario{both}, cannotTell(err)
}

func loadScenarios(cmd *cobra.Command, flags *loadFlags, path string) ([]*suite.Scenario, error) {
	if _, err := os.Stat(path); err == nil && !scenario.HoldsScenario(path) {
		return nil, fmt.Errorf("%s is not a scenario; to compare it, add --base REVISION or a second path", path)
	}
	if i := slices.IndexFunc(sideFlags, cmd.Flags().Changed); i >= 0 {
		return nil, fmt.Errorf("--%s goes with OLD and NEW, or with --base; a scenario has its own settings", sideFlags[i])
	}
	loaded, err := flags.load(cmd, []string{path})
	return loaded.Scenarios, err
}

func printDiff(cmd *cobra.Command, result *diff.Report, format string) error {
	switch format {
	case "json":
		return printJSON(cmd, result)
	case "markdown":
		_, err := fmt.Fprint(cmd.OutOrStdout(), diffreport.Markdown(result))
		return cannotTell(err)
	}
	printer(cmd).Lines(diffreport.Text(result))
	return nil
}
