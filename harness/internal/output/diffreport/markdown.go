package diffreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

const (
	// GitHub refuses a comment of more than 65,536 characters.
	longestComment  = 60_000
	mostRows        = 40
	mostPermissions = 80
	// leastForFields lets the first of very many steps show some fields, where an even share would show none.
	leastForFields = 4_000
)

// part is a piece of a comment that is shown whole or not at all.
type part struct {
	text string
	// rank says which parts a long comment keeps: the lowest.
	rank int
	// fieldsOf is set for a part that has no text yet. It takes the room that all others leave.
	fieldsOf *diff.Step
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
func Markdown(r *diff.Report) string {
	var parts []part
	if len(r.Unread) > 0 {
		parts = append(parts, part{text: "**Not compared**\n\n" + report.CodeBlock("text", shorten(r.Unread, mostRows)), rank: rankFailing})
	}
	for _, step := range r.Steps {
		parts = append(parts, partsOf(r, step, len(r.Steps) > 1)...)
	}
	if len(r.Notes) > 0 {
		parts = append(parts, part{text: "**Notes**\n\n" + report.CodeBlock("text", shorten(r.Notes, mostRows)), rank: rankHeading})
	}
	if counts := result.CountDifferences(r.Differences); counts != "" {
		parts = append(parts, part{text: folded(capitalised(counts), shorten(differenceLines(r.Differences), mostRows)), rank: rankRest})
	}
	out, leftOut := "## rehearse diff: "+verdict(r)+"\n\n", false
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

func differenceLines(differences []result.Difference) (lines []string) {
	for _, d := range differences {
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", d.State, d.Path, d.Reason))
	}
	return lines
}

// fit empties the parts for which there is no room.
func fit(parts []part) []part {
	room := longestComment
	for rank := range rankRest + 1 {
		for i, p := range parts {
			switch {
			case p.rank != rank, p.fieldsOf != nil:
			case len(p.text) < room:
				room -= len(p.text) + 1
			default:
				parts[i].text = ""
			}
		}
	}
	waiting := len(slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.fieldsOf == nil }))
	for i, p := range parts {
		if p.fieldsOf != nil {
			parts[i].text = fieldsMarkdown(*p.fieldsOf, max(room/waiting, min(room, leastForFields)))
			room, waiting = room-len(parts[i].text)-1, waiting-1
		}
	}
	return parts
}

func partsOf(r *diff.Report, s diff.Step, numbered bool) []part {
	title := part{text: "### " + code(heading(s, numbered)) + "\n", rank: rankHeading}
	var parts []part
	for _, risk := range s.Risks {
		rank := rankWarning
		if risk.Status == finding.Failing {
			rank, title.rank = rankFailing, rankFailing
		}
		parts = append(parts, part{text: riskMarkdown(risk), rank: rank})
	}
	if moves := slices.Concat(s.Versions, s.Images); len(moves) > 0 {
		parts = append(parts, part{text: moveTable(moves), rank: rankMoves})
	}
	permissions := slices.Concat(report.Gained("gained:", s.Permissions), report.Lost("lost:", s.Permissions))
	if len(permissions) > 0 {
		parts = append(parts, part{text: folded(countPermissions(s), shorten(permissions, mostPermissions)), rank: rankRest})
	}
	if objects := objectLines(s); len(objects) > 0 {
		parts = append(parts, part{text: folded("Objects: "+countObjects(s.Objects), objects), rank: rankRest})
	}
	if len(s.Fields) > 0 {
		parts = append(parts, part{fieldsOf: &s})
	}
	if parts == nil {
		parts = []part{{text: capitalised(nothingToShow(r, s)) + ".\n", rank: rankHeading}}
	}
	return append([]part{title}, parts...)
}

func countPermissions(s diff.Step) string {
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

func riskMarkdown(r diff.Risk) string {
	out := "**" + capitalised(string(r.Status)) + ":** "
	if r.Subject() != "" {
		out += code(r.Subject()) + " "
	}
	out += r.What + "."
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

func moveTable(moves []diff.Move) string {
	out := "| Component | From | To |\n| --- | --- | --- |\n"
	cell := func(text string) string {
		if text == "" {
			return "none"
		}
		return code(text)
	}
	for _, m := range moves[:min(mostRows, len(moves))] {
		out += fmt.Sprintf("| %s | %s | %s |\n", code(owner(m)), cell(m.From), cell(m.To))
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
