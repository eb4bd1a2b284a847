package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// GitHub drops a job summary of more than 1 MiB.
const (
	longestSummary = 900 << 10
	longestStory   = 32 << 10
	mostRows       = 100
)

// markdown keeps all text from users and clusters inside code, where nothing is markup, a link or a mention.
func markdown(r result.Report) ([]byte, error) { //nolint:unparam // every format has this signature
	out := fmt.Appendf(nil, "## rehearse: %s\n\n", r.Tally())
	if r.Conclusion != nil {
		out = append(out, block(plain(func(p Printer) { p.Lines(r.Conclusion) }))...)
	}
	row := func(cells ...string) { out = append(out, "| "+strings.Join(cells, " | ")+" |\n"...) }
	table := func(heads ...string) {
		row(heads...)
		row(slices.Repeat([]string{"---"}, len(heads))...)
	}
	troubled := troubledOf(r)
	if troubled != nil {
		table("Scenario", "Verdict", "What broke", "Cause")
		for _, t := range troubled[:min(len(troubled), mostRows)] {
			cause := ""
			if t.Cause != "" {
				cause = code(t.Cause)
			}
			row(code(t.Name), badge(t.Scenario), "**"+t.Title+"**: "+code(t.Message)+t.More(), cause)
		}
		out = append(out, '\n')
	}
	if len(troubled) > mostRows {
		out = fmt.Appendf(out, "%d more are in report.html.\n\n", len(troubled)-mostRows)
	}
	grids, singles := gridsOf(r)
	for _, g := range grids {
		out = fmt.Appendf(out, "### %s\n\n", code(g.Name))
		heads := codes(g.Down)
		for _, column := range g.Columns {
			heads = append(heads, code(g.Across+" "+column))
		}
		table(heads...)
		for _, line := range g.Rows {
			cells := codes(line.Values)
			for _, s := range line.Cells {
				cells = append(cells, "")
				if s != nil {
					cells[len(cells)-1] = badge(s)
				}
			}
			row(cells...)
		}
		out = append(out, '\n')
	}
	if passed := onlyPasses(singles); passed != nil {
		table("Scenario", "Verdict")
		for _, s := range passed {
			row(code(s.Name), badge(s))
		}
		out = append(out, '\n')
	}
	// The passes come last, so that it is they that a long summary leaves out.
	var stories, passes []string
	section := func(s *result.Scenario) string { return fmt.Sprintf("### %s\n\n%s", code(s.Name), block(asText(*s))) }
	for _, t := range troubled {
		stories = append(stories, section(t.Scenario))
	}
	for _, s := range r.Scenarios {
		switch {
		case !isClean(s):
		case len(s.Fixed) > 0 || len(s.Attempts) > 0:
			stories = append(stories, section(&s))
		case s.Checked.Checks != nil || len(s.Notes) > 0:
			passes = append(passes, section(&s))
		}
	}
	for _, story := range append(stories, passes...) {
		if len(out) > longestSummary {
			return append(out, "The rest is in report.html.\n"...), nil
		}
		out = append(out, story...)
	}
	return out, nil
}

func badge(s *result.Scenario) string {
	if s.Verdict == finding.Pass {
		return code(s.Badge())
	}
	return "**" + code(s.Badge()) + "**"
}

func codes(texts []string) (spans []string) {
	for _, text := range texts {
		spans = append(spans, code(text))
	}
	return spans
}

// code is a span that is safe in a table, where a bar ends the cell even inside code. A look-alike takes its place.
func code(text string) string {
	text = strings.ReplaceAll(words.Printable(text), "|", "¦")
	if ticks := fence(text, 1); len(ticks) > 1 || text == "" {
		return ticks + " " + text + " " + ticks
	}
	return "`" + text + "`"
}

func block(text string) string {
	if len(text) > longestStory {
		text = strings.ToValidUTF8(text[:longestStory], "") + "\n… the rest is in report.html\n"
	}
	ticks := fence(text, 3)
	return ticks + "text\n" + text + ticks + "\n\n"
}

var backticks = regexp.MustCompile("`+")

// fence is longer than any run of backticks in the text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
