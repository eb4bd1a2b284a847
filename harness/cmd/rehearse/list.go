package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
)

// listed is one scenario, or one cell.
type listed struct {
	Name     string            `json:"name"`
	File     string            `json:"file"`
	Matrix   map[string]string `json:"matrix"`
	Versions map[string]string `json:"versions"`
	// Shard is the --shard that runs just this one, with the same paths and filters.
	Shard string `json:"shard"`
	// Images has the node images first.
	Images []string `json:"images"`
	// Releases are those of its GitOps trees, in the order of their installation.
	Releases []gitops.Listed `json:"releases,omitempty"`
	Unread   []gitops.Unread `json:"unread,omitempty"`
	// Adapted lists the stand-ins for what kind lacks. NotStarted lists what will be applied with no pods.
	Adapted    []evidence.Adaptation `json:"adapted,omitempty"`
	NotStarted []evidence.NotStarted `json:"notStarted,omitempty"`
	// Unmet is what only the new revision needs, and so has no stand-in.
	Unmet []evidence.UnscrubbedText `json:"unmet,omitempty"`
	// Differences says what became of each file that differs between two revisions.
	Differences []result.Difference `json:"differences,omitempty"`
}

// A GitHub matrix has at most this many jobs.
const mostJobs = 256

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list PATH...",
		Short: "List scenarios and the cells of their matrices, with the images that they need",
		Example: `  rehearse list scenarios/
  rehearse list clusters/prod --base origin/main
  rehearse list scenarios/ --format github
  rehearse list scenarios/ --format images | xargs -n1 docker pull`,
		Args: needs("a scenario file or a folder"),
	}
	flags, format := addLoadFlags(cmd).withShard(cmd).withBase(cmd), addFormatFlag(cmd, "table", "json", "github", "images")
	flags.options.AllowTree, flags.options.AllowUnread = true, true
	cmd.Flags().BoolVar(&flags.options.AllowMissing, "allow-missing", false, "list a scenario even if the mirror lacks some of its files")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		loaded, err := flags.load(cmd, paths)
		if err != nil {
			return err
		}
		cells, images := []listed{}, []string{}
		for _, s := range loaded.Scenarios {
			// One failed download must not cost the night its plan.
			warn(cmd, s.Warnings)
			if s.Plan.Unreachable != nil {
				warn(cmd, strings.Split("some images may be missing from the list: "+s.Plan.Unreachable.Error(), "\n"))
			}
			cells = append(cells, describe(s, loaded.Planned))
			images = append(images, cells[len(cells)-1].Images...)
		}
		images = slices.Compact(slices.Sorted(slices.Values(images)))
		switch format.value {
		case "json":
			return printJSON(cmd, struct {
				Scenarios []listed `json:"scenarios"`
				Images    []string `json:"images"`
			}{cells, append([]string{}, images...)})
		case "github":
			if len(cells) > mostJobs {
				return fmt.Errorf("%d cells, and GitHub runs at most %d jobs; use fewer shards of several cells each", len(cells), mostJobs)
			}
			for i := range cells {
				cells[i].Differences, cells[i].Adapted = nil, nil // a job's matrix has a limit on its size
			}
			return report.PrintJSON(cmd.OutOrStdout(), map[string][]listed{"include": cells}, "") // one line, for $GITHUB_OUTPUT
		case "images":
			printer(cmd).Lines(images)
			return nil
		}
		return printTable(cmd, cells, images)
	}
	return cmd
}

func describe(s *suite.Scenario, all []result.Planned) listed {
	spec, shard := s.Plan.Scenario, result.Shard{Index: 1, Of: len(all)}
	for _, other := range all {
		if other.Name < spec.Name.Value {
			shard.Index++
		}
	}
	cell := listed{Name: spec.Name.Value, File: spec.File, Matrix: map[string]string{}, Versions: s.Plan.Versions(), Shard: shard.String()}
	maps.Copy(cell.Matrix, spec.Cell)
	reading := s.Plan.Reading
	cell.Releases, cell.Unread, cell.Differences = reading.Releases, reading.Unread, reading.Differences
	fitted := s.Plan.Fitted(nil)
	cell.Adapted, cell.NotStarted, cell.Unmet = fitted.Fitting.Adapted, fitted.Fitting.NotStarted, fitted.Fitting.Unmet
	for _, image := range s.Plan.NodeImages() {
		cell.Images = append(cell.Images, image.Ref)
	}
	cell.Images = append(cell.Images, fitted.Images()...)
	return cell
}

func printTable(cmd *cobra.Command, cells []listed, images []string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tVERSIONS\tFILE")
	for _, c := range cells {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, words.Printable(report.Versions(c.Versions)), words.Printable(c.File))
	}
	for _, c := range cells {
		printReleases(table, c)
		printFitting(table, c)
	}
	_, _ = fmt.Fprintln(table, "\nIMAGES")
	for _, image := range images {
		_, _ = fmt.Fprintln(table, words.Printable(image))
	}
	return table.Flush()
}

func printReleases(table io.Writer, c listed) {
	if len(c.Releases) > 0 {
		_, _ = fmt.Fprintf(table, "\nRELEASES OF %s\nORDER\tNAME\tCHART\tVERSION\tAFTER\tSTATE\n", c.Name)
	}
	for i, r := range c.Releases {
		row := []string{strconv.Itoa(i + 1), r.Name, r.Chart, r.Version, strings.Join(r.After, ", "), stateOf(r, c.NotStarted)}
		for j, text := range row {
			row[j] = words.Printable(cmp.Or(text, "-"))
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
}

func printFitting(table io.Writer, c listed) {
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			_, _ = fmt.Fprintf(table, "\n%s %s\n", heading, c.Name)
		}
		for _, line := range lines {
			_, _ = fmt.Fprintln(table, words.Printable(line))
		}
	}
	var adapted, obstacles []string
	for _, a := range c.Adapted {
		adapted = append(adapted, result.Adaptation{Needs: string(a.Needs), Gets: string(a.Gets)}.String())
	}
	for _, n := range c.NotStarted {
		obstacles = append(obstacles, fmt.Sprintf("%s will be %s: %s", n.Name, result.AppliedNotStarted, n.Why))
	}
	for _, need := range c.Unmet {
		obstacles = append(obstacles, string(need))
	}
	section("ADAPTED FOR", adapted)
	section("IN THE WAY OF", obstacles)
}

func stateOf(r gitops.Listed, notStarted []evidence.NotStarted) string {
	isNotStarted := slices.ContainsFunc(notStarted, func(n evidence.NotStarted) bool { return n.Name == r.Name })
	switch {
	case isNotStarted && r.Changed:
		return "changed; " + result.AppliedNotStarted
	case isNotStarted:
		return result.AppliedNotStarted
	case r.KindsOnly:
		return "only its CRDs and classes"
	case r.Changed && r.Installed:
		return "changed"
	case r.Changed:
		return "changed, but left out"
	case r.Partly:
		return "partly installed"
	case r.Installed:
		return "installed"
	}
	return "left out"
}
