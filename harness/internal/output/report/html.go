package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

var (
	//go:embed page/report.html
	pageText string
	//go:embed page/result.html
	resultText string
	//go:embed page/timeline.html
	timelineText string
	//go:embed page/report.css
	pageStyle string
	//go:embed page/report.js
	pageScript string
)

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": words.Printable, "clock": clock, "date": date, "anchor": anchor, "firstOf": firstOf, "outcome": result.Scenario.Outcome,
		"lines":     func(lines []string) string { return plain(func(p Printer) { p.Lines(lines) }) },
		"multiline": printableLines,
		"folder":    func(name string) bool { return name != "" && name == scenario.SafeName(name) },
		"changes":   func(c result.Changes) []remark { c.Images = nil; return changeFacts(c, mostOnPage) },
	}).Parse(resultText + timelineText + pageText))
})

const (
	// mostOnPage is how many objects of one sort of change the page names.
	mostOnPage = 8
	// mostOpen is how many stories may start unfolded. Past that, the list of what broke would not fit a screen.
	mostOpen = 2
)

// pageView is what the page's templates read.
type pageView struct {
	result.Report
	Troubled []headline
	Grids    []grid
	Passed   []*result.Scenario
	Results  []resultView
	// Dates spans the starts of all the runs.
	Dates  string
	Style  template.CSS
	Script template.JS
	Policy string
}

// resultView is one scenario's section.
type resultView struct {
	result.Scenario
	// First marks the one that shows until another is chosen.
	First, Clean, Unfolded  bool
	Reasons, Remarks, Facts []remark
	Stories                 []story
	ChangedSteps            []result.Step
	Chart                   chart
	FixCommand              string
}

// html is one file, whose policy lets it fetch nothing and run only its own script.
func html(r result.Report) ([]byte, error) {
	sum := sha256.Sum256([]byte(pageScript))
	grids, singles := gridsOf(r)
	view := pageView{
		Report: r, Troubled: troubledOf(r), Grids: grids, Passed: onlyPasses(singles), Dates: datesOf(r),
		Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'",
	}
	for i, s := range r.Scenarios {
		section := viewOf(s)
		section.First = i == 0
		if view.Troubled != nil {
			section.First = view.Troubled[0].Scenario == &r.Scenarios[i]
		}
		view.Results = append(view.Results, section)
	}
	var out bytes.Buffer
	err := page().Execute(&out, view)
	return out.Bytes(), err
}

func viewOf(s result.Scenario) resultView {
	view := resultView{
		Scenario: s, Clean: isClean(s), Reasons: reasonsOf(s), Remarks: remarksOf(s), Facts: checkedFacts(s.Checked),
		Stories: storiesOf(s), Chart: chartOf(s.Timeline), FixCommand: fixCommand(s),
	}
	view.Unfolded = len(view.Stories) <= mostOpen
	for _, step := range s.Steps {
		if changeFacts(step.Changes, 1) != nil {
			view.ChangedSteps = append(view.ChangedSteps, step)
		}
	}
	return view
}

// datesOf gives the day of the runs, or the first and the last.
func datesOf(r result.Report) string {
	var first, last string
	for _, s := range r.Scenarios {
		if s.Started.IsZero() {
			continue
		}
		day := s.Started.UTC().Format("2006-01-02")
		if first == "" || day < first {
			first = day
		}
		last = max(last, day)
	}
	if first == last {
		return first
	}
	return first + " to " + last
}

func anchor(name string) string { return "cell-" + scenario.SafeName(name) }

func clock(seconds float64) string { return fmt.Sprintf("%d:%02d", int(seconds)/60, int(seconds)%60) }

// printableLines is Printable for text that keeps its line ends.
func printableLines(text string) string {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		lines = append(lines, words.Printable(line))
	}
	return strings.Join(lines, "\n")
}
