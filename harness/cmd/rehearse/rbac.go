package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

func rbacCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rbac", Short: "Work with RBAC, with no cluster", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return errors.New("rehearse rbac needs a command; see rehearse rbac --help")
	}}
	cmd.AddCommand(rbacDiffCommand())
	return cmd
}

// rbacDiff is also the command's JSON.
type rbacDiff struct {
	rbac.Diff
	// Refused are the calls of a saved run that the old RBAC allows, and the new does not.
	Refused []evidence.Use `json:"refused"`
}

func rbacDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show the effective permissions gained and lost, by subject",
		Long: `Show the effective permissions gained and lost, by subject, following bindings and aggregation.

A side is a Flux or Argo CD tree, manifests (a file, folder, kustomization, .j2 template or URL), a chart (a folder,
a .tgz, oci://NAME@VERSION, or NAME@VERSION with --repo), a built-in component as NAME@VERSION, or a scenario as FILE@STEP.

Exit 1 means that a permission is lost, a binding newly dangles, or a recorded call would be refused.`,
		Example: `  rehearse rbac diff old/rbac.yaml new/rbac.yaml
  rehearse rbac diff cilium@1.18.12 cilium@1.19.3 --run rehearse-out/cilium
  rehearse rbac diff before/cr.yml.j2 after/cr.yml.j2 --set cilium_version=v1.16.4`,
		Args: exactly(2, "OLD and NEW"),
	}
	flags, format := addSourceFlags(cmd), addFormatFlag(cmd, "text", "json")
	sides := addSideFlags(cmd, flags, suite.DefaultRelease)
	saved := cmd.Flags().String("run", "", "a saved run's `DIR`: say which of its calls NEW would refuse")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.parse(); err != nil {
			return err
		}
		flags.options.AllowUnserved, flags.options.AllowUnread = true, true
		machine, err := suite.Open(flags.options)
		if err != nil {
			return err
		}
		var access *evidence.Access
		var noAccess error
		if *saved != "" {
			access, noAccess = readAccess(*saved)
		}
		// A role of one release may be bound by another, so all are read.
		sides.AsInstalls, sides.Only = true, []string{"*"}
		both, err := machine.Between(cmd.Context(), args[0], args[1], *sides)
		if err != nil || noAccess != nil {
			return cannotTell(errors.Join(err, noAccess))
		}
		if both.Plan.Unreachable != nil {
			return cannotTell(both.Plan.Unreachable)
		}
		unread, notes := both.Unread()
		warn(cmd, notes)
		if len(unread) > 0 {
			return unread
		}
		old, next := both.Plan.RBAC(0), both.Plan.RBAC(1)
		if len(old)+len(next) == 0 {
			return errors.New("neither side has a role, a binding or a service account")
		}
		before, after := access.Policies(old, next)
		diff := rbacDiff{Diff: rbac.NewDiff(before, after), Refused: []evidence.Use{}}
		if access != nil {
			diff.Refused = append(diff.Refused, access.Needing(before, after)...)
		}
		if format.value == "json" {
			err = printJSON(cmd, diff)
		} else {
			printer(cmd).Lines(diff.lines(access, before, both.IsPartlyRead()))
		}
		return cmp.Or(err, exitIf(len(diff.Lost)+len(diff.Dangling)+len(diff.Refused) > 0))
	}
	return cmd
}

// readAccess takes a scenario's folder of evidence, or the folder of a run of one scenario.
func readAccess(dir string) (*evidence.Access, error) {
	file := filepath.Join(dir, evidence.AccessFile)
	if _, err := os.Stat(file); err != nil {
		inner, _ := fs.Glob(os.DirFS(dir), "*/"+evidence.AccessFile) // the pattern is well formed
		if len(inner) != 1 {
			message := fmt.Sprintf("--run needs the evidence of one scenario, with its %s, and this has %d", evidence.AccessFile, len(inner))
			return nil, input.Problems{{Pos: input.Pos{File: dir}, Message: message}}
		}
		file = filepath.Join(dir, inner[0])
	}
	return outdir.ReadJSON[*evidence.Access](file)
}

func (d rbacDiff) lines(access *evidence.Access, before *rbac.Policy, partlyRead bool) []string {
	lines := slices.Concat(report.Gained("gained:", d.Diff), report.Lost("lost:", d.Diff), report.Dangling(d.Dangling))
	switch {
	case lines == nil && partlyRead:
		lines = []string{"no permission changes in the part that could be read"}
	case lines == nil:
		lines = []string{"no effective permission changes"}
	}
	if access == nil {
		return lines
	}
	var refused []string
	for _, use := range d.Refused {
		refused = append(refused, "  "+rbac.Short(use.Subject)+" could not "+use.Action())
	}
	lines = append(lines, report.Under("NEW would refuse these calls of the saved run:", refused)...)
	if refused == nil {
		allowed := access.Needing(before, rbac.NewPolicy(nil))
		lines = append(lines, fmt.Sprintf("NEW refuses none of the saved run's %d calls that OLD allows", len(allowed)))
	}
	return lines
}
