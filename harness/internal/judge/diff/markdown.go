package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

const (
	// GitHub refuses a comment of more than 65,536 characters.
	longestComment  = 60_000
	mostRows        = 40
	mostPermissions = 80
)

// part is a piece of a comment that is shown whole or not at all.
type part struct {
	text string
	// rank says which parts a long comment keeps: the lowest.
	rank int
}

const (
	rankFailing = iota
	rankHeading
	rankWarning
	rankMoves
	rankRest
)

// Markdown gives a comment for a pull request. All text from users is inside code, where nothing is markup, a link
// or a mention.
func (r *Report) Markdown() string {
	var parts []part
	if len(r.Unread) > 0 {
		parts = append(parts, part{"**Not compared**\n\n" + report.CodeBlock("text", shorten(r.Unread, mostRows)), rankFailing})
	}
	for _, step := range r.Steps {
		parts = append(parts, step.parts(len(r.Steps) > 1)...)
	}
	if len(r.Notes) > 0 {
		parts = append(parts, part{"**Notes**\n\n" + report.CodeBlock("text", shorten(r.Notes, mostRows)), rankHeading})
	}
	out, leftOut := "## rehearse diff: "+r.tally()+"\n\n", false
	for _, p := range fit(parts) {
		if p.text == "" {
			leftOut = true
		} else {
			out += p.text + "\n"
		}
	}
	if leftOut {
		out += "**Some of it is left out, to fit a comment.** `rehearse diff --format json` has it all.\n\n"
	}
	return out + "<sub>" + limits + "</sub>\n"
}

// fit empties the parts for which there is no room.
func fit(parts []part) []part {
	room := longestComment
	for rank := range rankRest + 1 {
		for i, p := range parts {
			switch {
			case p.rank != rank:
			case len(p.text) < room:
				room -= len(p.text) + 1
			default:
				parts[i].text = ""
			}
		}
	}
	return parts
}

func (s Step) parts(numbered bool) []part {
	heading := part{"### " + code(s.heading(numbered)) + "\n", rankHeading}
	var parts []part
	for _, risk := range s.Risks {
		rank := rankWarning
		if risk.Status == finding.Failing {
			rank, heading.rank = rankFailing, rankFailing
		}
		parts = append(parts, part{risk.markdown(), rank})
	}
	if moves := slices.Concat(s.Versions, s.Images); len(moves) > 0 {
		parts = append(parts, part{moveTable(moves), rankMoves})
	}
	permissions := slices.Concat(report.Gained("gained:", s.Permissions), report.Lost("lost:", s.Permissions))
	if len(permissions) > 0 {
		parts = append(parts, part{folded(s.permissionsTally(), shorten(permissions, mostPermissions)), rankRest})
	}
	if objects := s.Objects.lines(); len(objects) > 0 {
		parts = append(parts, part{folded("Objects: "+s.Objects.tally(), objects), rankRest})
	}
	if parts == nil {
		parts = []part{{"No change.\n", rankHeading}}
	}
	return append([]part{heading}, parts...)
}

func (s Step) permissionsTally() string {
	tally := fmt.Sprintf("Permissions: %d gained, %d lost", len(s.Permissions.Gained), len(s.Permissions.Lost))
	dangerous := 0
	for _, p := range s.Permissions.Gained {
		if p.Danger() != "" {
			dangerous++
		}
	}
	if dangerous > 0 {
		tally += fmt.Sprintf("; <b>%d dangerous</b>", dangerous)
	}
	return tally
}

func (r Risk) markdown() string {
	out := "**" + capitalised(string(r.Status)) + ":** "
	if r.subject() != "" {
		out += code(r.subject()) + " "
	}
	out += r.what + "."
	switch {
	case r.Reason != "":
		out += " The reason: " + code(r.Reason)
	case r.Advice != "":
		out += " " + capitalised(r.Advice) + "."
	}
	out += "\n"
	details := shorten(r.Details, mostDetails)
	switch {
	case len(details) == 0:
		return out
	case r.Status == finding.Failing || len(details) <= 3:
		return out + "\n" + report.CodeBlock("text", details)
	}
	return out + "\n" + folded("Details", details)
}

func moveTable(moves []Move) string {
	out := "| Component | From | To |\n| --- | --- | --- |\n"
	cell := func(text string) string {
		if text == "" {
			return "none"
		}
		return code(text)
	}
	for _, m := range moves[:min(mostRows, len(moves))] {
		out += fmt.Sprintf("| %s | %s | %s |\n", code(m.owner()), cell(m.From), cell(m.To))
	}
	if more := len(moves) - mostRows; more > 0 {
		out += fmt.Sprintf("| and %d more | | |\n", more)
	}
	return out
}

// folded takes a summary in our own words.
func folded(summary string, lines []string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + report.CodeBlock("text", lines) + "\n</details>\n"
}

func code(text string) string { return report.Code(clip(text)) }

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
