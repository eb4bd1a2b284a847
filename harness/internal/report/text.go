package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kube-rehearse/rehearse/harness/internal/finding"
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
	dim    = "2"

	longestQuote = 600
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

// Scenario writes a verdict, and all that is needed to understand it.
func (p Printer) Scenario(s Scenario) {
	label := Printable(strings.ToUpper(string(s.Verdict)))
	color := map[finding.Verdict]string{finding.Pass: green, finding.Fail: red, finding.Error: yellow}[s.Verdict]
	headline := fmt.Sprintf("%.0fs", s.Seconds)
	if s.Reproduced {
		headline = "reproduced, " + headline
	} else if s.Verdict == finding.Fail && len(s.NotReproduced) > 0 {
		headline = "not reproduced, " + headline
	}
	if s.Change != "" {
		headline = Printable(string(s.Change)) + ", " + headline
	}
	_, _ = fmt.Fprintf(p.Out, "%s  %s   %s\n", p.paint(color, label), Printable(s.Name), headline)
	p.steps(s)
	p.Rules(s.shown())
	p.rest(s)
	p.checked(s.Checked)
	if s.Verdict == finding.Pass || s.Rerun == "" {
		return
	}
	p.say("  ", dim, "versions: "+Versions(s.Versions))
	p.say("  ", "", "again: "+s.Rerun)
	if rest, ok := strings.CutPrefix(s.Rerun, "rehearse run "); ok && s.Verdict == finding.Fail && s.hasDenial() {
		p.say("  ", "", "next: rehearse fix "+rest)
	}
}

// hasDenial reports whether a change to RBAC may mend the scenario.
func (s Scenario) hasDenial() bool {
	return slices.ContainsFunc(s.shown(), func(f finding.Finding) bool {
		return f.Kind == finding.Denial || f.Kind == finding.Revoked
	})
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

func (p Printer) steps(s Scenario) {
	byStep := map[int][]finding.Finding{}
	for _, f := range s.shown() {
		if f.Change != "" {
			f.Message = "[" + string(f.Change) + "] " + f.Message
		}
		byStep[f.Step] = append(byStep[f.Step], f)
	}
	for _, n := range slices.Sorted(maps.Keys(byStep)) {
		heading := fmt.Sprint("step ", n)
		if i := slices.IndexFunc(s.Steps, func(step Step) bool { return step.Step == n }); i >= 0 {
			heading += ", " + s.Steps[i].Title
		}
		p.say("  ", dim, heading)
		p.Chains(byStep[n])
	}
}

func (p Printer) rest(s Scenario) {
	const mostLines = 10
	for _, text := range s.NotReproduced[:min(mostLines, len(s.NotReproduced))] {
		p.say("  ", "", text)
	}
	if more := len(s.NotReproduced) - mostLines; more > 0 {
		p.say("  ", "", fmt.Sprintf("and %d more", more))
	}
	for _, text := range s.Errors {
		p.say("  could not tell: ", "", text)
	}
	for i, attempt := range s.Attempts {
		p.say("  ", yellow, fmt.Sprintf("retried: attempt %d could not tell: %s", i+1, strings.Join(attempt.Errors, "; ")))
	}
	for _, f := range s.Fixed {
		p.say("  fixed: ", "", f.Message)
	}
	quiet, shown := map[finding.Status]int{}, map[string]bool{}
	for _, f := range s.shown() {
		shown[f.ID] = true
	}
	var cautions []finding.Finding
	for _, f := range s.Findings {
		switch {
		case shown[f.ID]:
		case f.Status == finding.Warning || f.Status == finding.Preexisting:
			cautions = append(cautions, f)
		default:
			quiet[f.Status]++
		}
	}
	p.cautions(cautions)
	for _, step := range s.Steps {
		p.outages(step)
	}
	for _, note := range s.Notes {
		p.say("  ", dim, "note: "+note)
	}
	if len(quiet) > 0 {
		p.say("  ", dim, fmt.Sprintf("not shown: %d healed, %d allowed", quiet[finding.Healed], quiet[finding.Allowed]))
	}
}

// outages tells of those that were out equally long in one line: a controller's twenty webhooks go down together.
func (p Printer) outages(step Step) {
	for _, u := range step.Unavailable {
		if u.SecondsInDrain > 0 {
			p.say("  ", dim, fmt.Sprintf("step %d: %s was unavailable for %.1fs in the trial drain", step.Step, u.Object, u.SecondsInDrain))
		}
	}
	for left := slices.Clone(step.Unavailable); len(left) > 0; {
		first, before := left[0], len(left)
		kind, _, _ := strings.Cut(first.Object, " ")
		left = slices.DeleteFunc(left, func(u Unavailable) bool { return u.Seconds == first.Seconds && strings.HasPrefix(u.Object, kind) })
		who := first.Object + " was"
		if others := before - len(left) - 1; others > 0 {
			who = fmt.Sprintf("%s and %d more were", first.Object, others)
		}
		if first.Seconds > 0 {
			p.say("  ", dim, fmt.Sprintf("step %d: %s unavailable for %.1fs", step.Step, who, first.Seconds))
		}
	}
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
