package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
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
func (r *Report) Text() (lines []string) {
	for _, step := range r.Steps {
		lines = append(lines, step.heading(len(r.Steps) > 1))
		var risks []string
		for _, risk := range step.Risks {
			risks = append(risks, risk.lines()...)
		}
		body := slices.Concat(
			report.Under("risks:", prefixed("  ", risks)),
			report.Under("versions:", prefixed("  ", moveLines(step.Versions))),
			report.Under("images:", prefixed("  ", moveLines(step.Images))),
			report.Gained("permissions gained:", step.Permissions),
			report.Lost("permissions lost:", step.Permissions),
			report.Under("objects: "+step.Objects.tally(), prefixed("  ", step.Objects.lines())),
		)
		if len(body) == 0 {
			body = []string{"no change"}
		}
		lines = slices.Concat(lines, prefixed("  ", body), []string{""})
	}
	return slices.Concat(lines, prefixed("note: ", r.Notes), prefixed("NOT COMPARED  ", r.Unread), []string{r.tally()})
}

func (s Step) heading(numbered bool) string {
	switch {
	case s.Scenario != "":
		return fmt.Sprintf("%s, step %d: %s", s.Scenario, s.Step, s.Title)
	case numbered:
		return fmt.Sprintf("step %d: %s", s.Step, s.Title)
	}
	return s.Title
}

func (r Risk) lines() []string {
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

func moveLines(moves []Move) (lines []string) {
	for _, m := range moves {
		move := m.From + " → " + m.To
		switch {
		case m.From == "":
			move = m.To + " (new)"
		case m.To == "":
			move = m.From + " (removed)"
		}
		lines = append(lines, m.owner()+": "+move)
	}
	return lines
}

// appliedObjects stands for a component, of the objects that an apply step made.
const appliedObjects = "apply"

func (m Move) owner() string { return cmp.Or(m.Component, appliedObjects) }

func (o Objects) tally() string {
	tally := fmt.Sprintf("%d added, %d removed, %d changed", len(o.Added), len(o.Removed), len(o.Changed))
	if len(o.Orphaned) > 0 {
		tally += fmt.Sprintf(", %d not pruned", len(o.Orphaned))
	}
	return tally
}

func (o Objects) lines() []string {
	lines := slices.Concat(prefixed("- ", o.Removed), prefixed("not pruned: ", o.Orphaned), prefixed("+ ", o.Added), prefixed("~ ", o.Changed))
	return shorten(lines, mostObjects)
}

// tally is the verdict in a line.
func (r *Report) tally() string {
	parts := []string{"no failing risk"}
	if n := r.count(finding.Failing); n > 0 {
		parts[0] = plural(n, "failing risk")
	}
	if len(r.Unread) > 0 {
		parts[0] = plural(len(r.Unread), "change") + " could not be read; in the rest, " + parts[0]
	}
	if n := r.count(finding.Warning); n > 0 {
		parts = append(parts, plural(n, "warning"))
	}
	for _, status := range []finding.Status{finding.Preexisting, finding.Allowed} {
		if n := r.count(status); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	if len(r.Notes) > 0 {
		parts = append(parts, plural(len(r.Notes), "note"))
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
