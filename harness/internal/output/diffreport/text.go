// Package diffreport writes a diff for a terminal, and for a comment on a pull request.
package diffreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// Text and Markdown shorten long lists and lines. JSON has them whole.
const (
	mostDetails = 8
	mostObjects = 30
	longestLine = 300
)

const limits = "This compares rendered objects. Only a run shows what the programs do with them."

// Text gives the lines for a terminal. They still need report.Printer, which keeps users' text from acting on one.
func Text(r *diff.Report) (lines []string) {
	for _, step := range r.Steps {
		lines = append(lines, heading(step, len(r.Steps) > 1))
		var risks []string
		for _, risk := range step.Risks {
			risks = append(risks, riskLines(risk)...)
		}
		body := slices.Concat(
			report.Under("risks:", prefixed("  ", risks)),
			report.Under("versions:", prefixed("  ", moveLines(step.Versions))),
			report.Under("images:", prefixed("  ", moveLines(step.Images))),
			report.Gained("permissions gained:", step.Permissions),
			report.Lost("permissions lost:", step.Permissions),
			report.Under("objects: "+countObjects(step.Objects), prefixed("  ", append(objectLines(step), fieldsText(step)...))),
		)
		if len(body) == 0 {
			body = []string{nothingToShow(r, step)}
		}
		lines = slices.Concat(lines, prefixed("  ", body), []string{""})
	}
	lines = slices.Concat(lines, prefixed("note: ", r.Notes), prefixed("NOT COMPARED  ", r.Unread))
	if counts := result.CountDifferences(r.Differences); counts != "" {
		lines = append(lines, counts)
	}
	return append(lines, verdict(r))
}

// nothingToShow says "no change" only when that is known.
func nothingToShow(r *diff.Report, step diff.Step) string {
	switch {
	case step.Differs:
		return "the rendered objects are the same, but a chart's lookups or its crds/ may differ on a cluster"
	case len(r.Unread) > 0:
		return "nothing differs in the part that is covered"
	}
	return "no change"
}

func prefixed(prefix string, lines []string) (out []string) {
	for _, line := range lines {
		out = append(out, prefix+line)
	}
	return out
}

func heading(s diff.Step, numbered bool) string {
	switch {
	case s.Scenario != "":
		return fmt.Sprintf("%s, step %d: %s", s.Scenario, s.Step, s.Title)
	case numbered:
		return fmt.Sprintf("step %d: %s", s.Step, s.Title)
	}
	return s.Title
}

func riskLines(r diff.Risk) []string {
	lines := []string{strings.ToUpper(string(r.Status)) + "  " + r.Message}
	lines = append(lines, prefixed("    ", shorten(r.Details, mostDetails))...)
	switch {
	case r.Reason != "":
		lines = append(lines, "    allowed: "+r.Reason)
	case r.Advice != "":
		lines = append(lines, "    advice: "+r.Advice)
	}
	return lines
}

func moveLines(moves []diff.Move) (lines []string) {
	for _, m := range moves {
		move := m.From + " → " + m.To
		switch {
		case m.From == "":
			move = m.To + " (new)"
		case m.To == "":
			move = m.From + " (removed)"
		}
		lines = append(lines, owner(m)+": "+move)
	}
	return lines
}

func owner(m diff.Move) string { return cmp.Or(m.Component, diff.AppliedObjects) }

func countObjects(o diff.Objects) string {
	tally := fmt.Sprintf("%d added, %d removed, %d changed", len(o.Added), len(o.Removed), len(o.Changed))
	if len(o.Recreated) > 0 {
		tally += fmt.Sprintf(", %d deleted and made anew", len(o.Recreated))
	}
	if len(o.Orphaned) > 0 {
		tally += fmt.Sprintf(", %d not pruned", len(o.Orphaned))
	}
	if len(o.Hooks) > 0 {
		tally += ", " + words.Plural(len(o.Hooks), "hook")
	}
	return tally
}

// objectLines names the objects that have no fields to show.
func objectLines(s diff.Step) []string {
	hasFields := map[string]bool{}
	for _, o := range s.Fields {
		hasFields[o.Object] = true
	}
	o := s.Objects
	hooks := slices.DeleteFunc(slices.Clone(o.Hooks), func(name string) bool { return hasFields[name] })
	lines := slices.Concat(
		prefixed("- ", o.Removed), prefixed("made anew: ", o.Recreated), prefixed("not pruned: ", o.Orphaned),
		prefixed("+ ", o.Added), prefixed("hook: ", hooks),
	)
	return shorten(lines, mostObjects)
}

// verdict is the result in a line.
func verdict(r *diff.Report) string {
	parts := []string{"no failing risk"}
	if n := r.Count(finding.Failing); n > 0 {
		parts[0] = words.Plural(n, "failing risk")
	}
	if len(r.Unread) > 0 {
		parts[0] = words.Plural(len(r.Unread), "change") + " not covered; in the rest, " + parts[0]
	}
	if n := r.Count(finding.Warning); n > 0 {
		parts = append(parts, words.Plural(n, "warning"))
	}
	for _, status := range []finding.Status{finding.Preexisting, finding.Allowed} {
		if n := r.Count(status); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	if len(r.Notes) > 0 {
		parts = append(parts, words.Plural(len(r.Notes), "note"))
	}
	return strings.Join(parts, ", ")
}

func shorten(lines []string, most int) (short []string) {
	for _, line := range lines[:min(most, len(lines))] {
		short = append(short, clip(line))
	}
	if more := len(lines) - most; more > 0 {
		short = append(short, fmt.Sprintf("… and %d more, which --format json lists", more))
	}
	return short
}

func clip(text string) string {
	if len(text) <= longestLine {
		return text
	}
	return strings.ToValidUTF8(text[:longestLine], "") + "…"
}
