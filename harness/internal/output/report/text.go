package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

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
		_, _ = fmt.Fprintln(p.Out, indent+p.paint(color, words.Printable(line)))
		indent = strings.Map(func(r rune) rune { return cmp.Or(map[rune]rune{'│': '│', '├': '│'}[r], ' ') }, indent)
	}
}

// Lines writes text, line by line.
func (p Printer) Lines(lines []string) {
	for _, line := range lines {
		p.say("", "", line)
	}
}

// Scenario writes a verdict: what broke and why, then what was changed and what was checked.
func (p Printer) Scenario(s result.Scenario) {
	color := map[string]string{"pass": green, "fail": red, "error": yellow, result.Reproduced: cyan}[s.Outcome()]
	label := p.paint(color, words.Printable(strings.ToUpper(s.Outcome())))
	_, _ = fmt.Fprintf(p.Out, "%s  %s   %s\n", label, words.Printable(s.Name), words.Printable(subheading(s)))
	p.remarks(reasonsOf(s))
	p.stories(storiesOf(s))
	p.Rules(s.Shown())
	p.remarks(remarksOf(s))
	for _, step := range s.Steps {
		p.changes(step)
	}
	for _, fact := range checkedFacts(s.Checked) {
		p.say("  ", dim, fact.Label+": "+fact.Text)
	}
	if s.Verdict == finding.Pass || s.Rerun == "" {
		return
	}
	p.say("  ", dim, "versions: "+Versions(s.Versions))
	p.say("  ", "", "again: "+s.Rerun)
	if fixCommand(s) != "" {
		p.say("  ", "", "next: "+fixCommand(s))
	}
}

func subheading(s result.Scenario) string {
	var parts []string
	if s.Change != "" {
		parts = append(parts, string(s.Change))
	}
	switch {
	case s.Outcome() == result.Reproduced:
		parts = append(parts, "it broke as expected")
	case s.Verdict == finding.Fail && len(s.NotReproduced) > 0:
		parts = append(parts, "not reproduced")
	}
	if len(s.NotStarted) > 0 {
		parts = append(parts, s.Unstarted())
	}
	parts = append(parts, fmt.Sprintf("%.0fs", s.Seconds))
	if !s.Started.IsZero() {
		parts = append(parts, date(s.Started))
	}
	return strings.Join(parts, ", ")
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// fixCommand is empty unless a change to RBAC may fix the scenario.
func fixCommand(s result.Scenario) string {
	arguments, isRun := strings.CutPrefix(s.Rerun, "rehearse run ")
	denied := slices.ContainsFunc(s.Shown(), func(f finding.Finding) bool {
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
func (p Printer) Totals(r result.Report, dir string) {
	if r.Conclusion != nil {
		p.Lines(slices.Concat([]string{""}, r.Conclusion))
	}
	line := r.Tally()
	if dir != "" {
		line += "; the reports and the evidence are in " + dir
	}
	p.say("", "", line)
}

// plain is what a Printer writes, with no colour. Nothing in it is a control character but the line ends.
func plain(write func(Printer)) string {
	var text strings.Builder
	write(Printer{Out: &text})
	return text.String()
}

// asText is a scenario as the terminal tells it, with the images of one that did not pass.
func asText(s result.Scenario) string {
	return plain(func(p Printer) {
		p.Scenario(s)
		if s.Verdict != finding.Pass {
			for _, image := range slices.Sorted(maps.Keys(s.Images)) {
				p.say("  ", "", "image: "+image+" "+s.Images[image])
			}
		}
	})
}
