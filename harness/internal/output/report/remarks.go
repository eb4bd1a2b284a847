package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// remark is one line about a result, other than its stories.
type remark struct {
	// Label is our own text, and may be empty.
	Label, Text string
	Remedies    []remedy
	// Minor remarks are there for completeness.
	Minor bool
}

func (p Printer) remarks(remarks []remark) {
	for _, r := range remarks {
		label := ""
		if r.Label != "" {
			label = r.Label + ": "
		}
		if r.Minor {
			p.say("  ", dim, label+r.Text)
		} else {
			p.say("  "+label, "", r.Text)
		}
		p.remedies(r.Remedies)
	}
}

// reasonsOf are those for a verdict that no finding gives.
func reasonsOf(s result.Scenario) (reasons []remark) {
	const mostLines = 10
	for _, text := range s.NotReproduced[:min(mostLines, len(s.NotReproduced))] {
		reasons = append(reasons, remark{Text: text})
	}
	if more := len(s.NotReproduced) - mostLines; more > 0 {
		reasons = append(reasons, remark{Text: fmt.Sprintf("and %d more", more)})
	}
	for _, text := range s.Errors {
		reasons = append(reasons, remark{Label: "could not tell", Text: withoutMiddle(text, longestError)})
	}
	return reasons
}

// remarksOf are what did not decide the verdict.
func remarksOf(s result.Scenario) (remarks []remark) {
	for i, attempt := range s.Attempts {
		text := fmt.Sprintf("attempt %d could not tell: %s", i+1, strings.Join(attempt.Errors, "; "))
		remarks = append(remarks, remark{Label: "retried", Text: withoutMiddle(text, longestError)})
	}
	for _, n := range s.NotStarted {
		if !n.KeepsFromPassing() { // The others are among the errors.
			remarks = append(remarks, remark{Label: "not started", Text: n.Name + ": " + withoutMiddle(n.Why, longestError)})
		}
	}
	for _, f := range s.Fixed {
		remarks = append(remarks, remark{Label: "fixed", Text: f.Message})
	}
	quiet, shown := map[finding.Status]int{}, map[string]bool{}
	for _, f := range s.Shown() {
		shown[f.ID] = true
	}
	var risks []finding.Finding
	for _, f := range s.Findings {
		switch {
		case shown[f.ID]:
		case f.Status == finding.Warning || f.Status == finding.Preexisting:
			risks = append(risks, f)
		default:
			quiet[f.Status]++
		}
	}
	remarks = append(remarks, cautions(risks)...)
	for _, step := range s.Steps {
		for _, text := range outages(step) {
			remarks = append(remarks, remark{Label: fmt.Sprint("step ", step.Step), Text: text, Minor: true})
		}
	}
	for _, a := range s.Adapted {
		remarks = append(remarks, remark{Label: "adapted", Text: a.String(), Minor: true})
	}
	for _, note := range s.Notes {
		remarks = append(remarks, remark{Label: "note", Text: note, Minor: true})
	}
	if len(quiet) > 0 {
		text := fmt.Sprintf("%d healed, %d allowed", quiet[finding.Healed], quiet[finding.Allowed])
		remarks = append(remarks, remark{Label: "not shown", Text: text, Minor: true})
	}
	return remarks
}

// cautions tells the warnings and the preexisting findings. Those of one subject or one sort take one line.
func cautions(findings []finding.Finding) (remarks []remark) {
	type sort struct {
		together
		status finding.Status
	}
	sortOf := func(f finding.Finding) sort { return sort{togetherOf(f), f.Status} }
	for _, group := range groupBy(findings, sortOf) {
		r := remark{Label: string(group[0].Status), Text: group[0].Message}
		if len(group) > 1 {
			r.Text += fmt.Sprintf(" (and %d more like it)", len(group)-1)
		}
		if group[0].Kind == finding.LogErrors {
			r.Text += ": " + oneLine(group[0].Quote)
		}
		if group[0].Kind == finding.Denial && group[0].Status == finding.Warning {
			r.Remedies = remedies(group)
		}
		remarks = append(remarks, r)
	}
	return remarks
}

// outages tells of those that were out equally long in one line: a controller's twenty webhooks go down together.
func outages(step result.Step) (lines []string) {
	for left := slices.Clone(step.Unavailable); len(left) > 0; {
		first, before := left[0], len(left)
		kind, _, _ := strings.Cut(first.Object, " ")
		left = slices.DeleteFunc(left, func(u result.Unavailable) bool {
			return u.Seconds == first.Seconds && u.SecondsInDrain == first.SecondsInDrain && strings.HasPrefix(u.Object, kind)
		})
		who := first.Object + " was"
		if others := before - len(left) - 1; others > 0 {
			who = fmt.Sprintf("%s and %d more were", first.Object, others)
		}
		var spans []string
		if first.Seconds > 0 {
			spans = append(spans, fmt.Sprintf("for %.1fs", first.Seconds))
		}
		if first.SecondsInDrain > 0 {
			spans = append(spans, fmt.Sprintf("for %.1fs in the trial drain", first.SecondsInDrain))
		}
		if spans != nil {
			lines = append(lines, who+" unavailable "+strings.Join(spans, ", and "))
		}
	}
	return lines
}
