package gitops

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

const giveValues = "give values that turn it on"

var (
	// chartContent matches the other files of a chart that may go into what it renders.
	chartContent = regexp.MustCompile(`^((charts|files|crds)/|values\.yaml$|Chart\.lock$|requirements\.)`)
	// spareValues matches the files that Helm reads as values only if it is told to.
	spareValues = regexp.MustCompile(`^(ci/[^/]*|[^/]*values[^/]*|values/.*)\.ya?ml$`)
)

// gapInChart finds a change to a local chart that the rehearsal's values leave off.
// changesPlan is true if a release that reads the file differs.
func (c *comparison) gapInChart(ctx context.Context, f *changedFile, changesPlan bool) *unread {
	name := nameInChart(f.paths[c.next])
	if name == "" {
		name = nameInChart(f.paths[c.old])
	}
	if name == "" || !f.isRead() || isForPeople(f.Path) || c.isCell(f) {
		return nil
	}
	// With no values given, the chart itself is what is rehearsed, and its users may give it any.
	isProduct := (c.reading.Cells != nil || c.next.isPlainChart(f)) && !f.saysTheSame
	switch {
	case strings.HasPrefix(name, "templates/"):
		return c.gapInTemplate(ctx, f, name, changesPlan, isProduct)
	case isProduct && name != "values.yaml" && spareValues.MatchString(name):
		return c.addFileGap(f, Unread{
			What: f.Path + " is not read as values", Advice: "give it with --values", isChangeOnly: true,
		})
	case isProduct && !changesPlan && chartContent.MatchString(name):
		return c.addFileGap(f, Unread{
			What: f.Path + " changes nothing that the chart's default values render", Advice: giveValues, isChangeOnly: true,
		})
	}
	return nil
}

// nameInChart gives a file's path from the nearest chart folder above it, if there is one.
func nameInChart(path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if source.IsChartFolder(dir) {
			return filepath.ToSlash(below(dir, path))
		}
	}
	return ""
}

// isPlainChart reports whether a file is read by a chart that nothing declares, and that is given no values.
func (t *tree) isPlainChart(f *changedFile) bool {
	for id := range f.readers[t] {
		if strings.HasPrefix(id, chartID) {
			h := t.byID[id].deployed.Helm
			return h != nil && len(h.Values)+len(h.ValuesFiles) == 0
		}
	}
	return false
}

func (c *comparison) gapInTemplate(ctx context.Context, f *changedFile, name string, changesPlan, isProduct bool) *unread {
	var before, after []*source.Release
	for _, id := range sortedKeys(c.changed) {
		for _, outcome := range c.outcomesOf(id, f) {
			if outcome.Old != nil && f.readers[c.old][id] {
				before = append(before, outcome.Old.Charts()...)
			}
			if outcome.New != nil && f.readers[c.next][id] {
				after = append(after, outcome.New.Charts()...)
			}
		}
	}
	// A new release, or one that goes, is rehearsed as a whole. So is a chart that a kustomization renders.
	if changesPlan && (before == nil || after == nil) || f.saysTheSame && !exists(f.paths[c.old]) != !exists(f.paths[c.next]) {
		return nil
	}
	was, _ := input.ReadFile(f.paths[c.old], longestChartFile) // one that is missing is empty
	now, _ := input.ReadFile(f.paths[c.next], longestChartFile)
	rendered, unrendered := source.ChangedLines(ctx, after, name, now, was)
	line := append(unrendered, 0)[0]
	if len(rendered) == 0 {
		// The change may delete lines, or turn them off.
		wasRendered, wasUnrendered := source.ChangedLines(ctx, before, name, was, now)
		rendered, unrendered = wasRendered, append(unrendered, wasUnrendered...)
	}
	if isProduct && len(rendered) > 0 && len(unrendered) == 0 {
		if line = source.ChangedChoice(ctx, after, name, now, was); line > 0 {
			rendered, unrendered = nil, []int{line}
		}
	}
	switch {
	case len(unrendered) == 0:
		return nil
	case len(rendered) > 0 && changesPlan:
		if line > 0 {
			c.reading.note(fmt.Sprintf("%s:%d: this part of the change is not rendered; %s", f.Path, line, giveValues))
		}
		return nil
	}
	return c.addFileGap(f, Unread{
		Pos: input.Pos{Line: line}, What: f.Path + " changes lines that nothing renders", Advice: giveValues, isChangeOnly: true,
	})
}

// longestChartFile is Helm's own limit.
const longestChartFile = 5 << 20
