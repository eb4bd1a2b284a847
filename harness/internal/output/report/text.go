package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Printable escapes what a terminal would act on, so that text from a cluster stays text.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("  ")
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Printer writes results for a person.
type Printer struct {
	Out   io.Writer
	Color bool
}

const (
	red    = "31;1"
	green  = "32;1"
	yellow = "33;1"
	cyan   = "36;1"
	dim    = "2"
)

func (p Printer) paint(color, text string) string {
	if !p.Color || color == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// say writes untrusted text. Later lines carry a bar, so that none can pass for ours, or for a command to a CI runner.
func (p Printer) say(indent, color, text string) {
	for i, line := range strings.Split(strings.TrimRight(text, "\r\n"), "\n") {
		if i > 0 || strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = "| " + line
		}
		_, _ = fmt.Fprintln(p.Out, indent+p.paint(color, Printable(line)))
		indent = strings.Map(func(r rune) rune { return cmp.Or(map[rune]rune{'│': '│', '├': '│'}[r], ' ') }, indent)
	}
}

// Lines writes text, line by line.
func (p Printer) Lines(lines []string) {
	for _, line := range lines {
		p.say("", "", line)
	}
}

// shown are the findings that explain the verdict.
func (s Scenario) shown() []finding.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f finding.Finding) bool {
		return !f.Status.Fails(s.Strict) && (s.Verdict != finding.Error || f.Status != finding.Preexisting)
	})
}

// Scenario writes a verdict: what broke and why, then what was changed and what was checked.
func (p Printer) Scenario(s Scenario) {
	color := map[string]string{"pass": green, "fail": red, "error": yellow, reproduced: cyan}[s.outcome()]
	label := p.paint(color, Printable(strings.ToUpper(s.outcome())))
	_, _ = fmt.Fprintf(p.Out, "%s  %s   %s\n", label, Printable(s.Name), Printable(s.subheading()))
	p.remarks(s.reasons())
	p.stories(s.stories())
	p.Rules(s.shown())
	p.remarks(s.remarks())
	for _, step := range s.Steps {
		p.changes(step)
	}
	for _, fact := range s.Checked.facts() {
		p.say("  ", dim, fact.Label+": "+fact.Text)
	}
	if s.Verdict == finding.Pass || s.Rerun == "" {
		return
	}
	p.say("  ", dim, "versions: "+Versions(s.Versions))
	p.say("  ", "", "again: "+s.Rerun)
	if s.fixCommand() != "" {
		p.say("  ", "", "next: "+s.fixCommand())
	}
}

// reproduced heads a scenario that passed by finding the faults that it expects. Its upgrade is a broken one.
const reproduced = "reproduced"

// outcome is the verdict as a heading has it.
func (s Scenario) outcome() string {
	if s.Verdict == finding.Pass && s.Reproduced {
		return reproduced
	}
	return string(s.Verdict)
}

func (s Scenario) subheading() string {
	var parts []string
	if s.Change != "" {
		parts = append(parts, string(s.Change))
	}
	switch {
	case s.outcome() == reproduced:
		parts = append(parts, "it broke as expected")
	case s.Verdict == finding.Fail && len(s.NotReproduced) > 0:
		parts = append(parts, "not reproduced")
	}
	parts = append(parts, fmt.Sprintf("%.0fs", s.Seconds))
	if !s.Started.IsZero() {
		parts = append(parts, date(s.Started))
	}
	return strings.Join(parts, ", ")
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// fixCommand is empty unless a change to RBAC may mend the scenario.
func (s Scenario) fixCommand() string {
	arguments, isRun := strings.CutPrefix(s.Rerun, "rehearse run ")
	denied := slices.ContainsFunc(s.shown(), func(f finding.Finding) bool {
		return f.Kind == finding.Denial || f.Kind == finding.Revoked
	})
	if !isRun || !denied || s.Verdict != finding.Fail {
		return ""
	}
	return "rehearse fix " + arguments
}

// Versions lists them on one line, Kubernetes first.
func Versions(versions map[string]string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		parts = append(parts, name+" "+versions[name])
		if name == "kubernetes" {
			parts = slices.Concat(parts[len(parts)-1:], parts[:len(parts)-1])
		}
	}
	return strings.Join(parts, ", ")
}

// Totals writes the closing lines. dir is where the reports are, if any were written.
func (p Printer) Totals(r Report, dir string) {
	if r.Conclusion != nil {
		p.Lines(slices.Concat([]string{""}, r.Conclusion))
	}
	line := r.Tally()
	if dir != "" {
		line += "; the reports and the evidence are in " + dir
	}
	p.say("", "", line)
}
