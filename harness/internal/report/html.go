package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

var (
	//go:embed page/report.html
	pageText string
	//go:embed page/report.css
	pageStyle string
	//go:embed page/report.js
	pageScript string
)

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": Printable, "clock": clock, "ticks": ticks, "anchor": anchor, "lanes": lanes, "first": firstMarks,
		"percent":  func(seconds float64, t Timeline) string { return fmt.Sprintf("%.2f", 100*seconds/max(1, t.Seconds)) },
		"minus":    func(a, b float64) float64 { return a - b },
		"lines":    func(lines []string) string { return plain(func(p Printer) { p.Lines(lines) }) },
		"chains":   func(s Scenario) string { return unindent(plain(func(p Printer) { p.steps(s) })) },
		"rest":     func(s Scenario) string { return unindent(plain(func(p Printer) { p.rest(s) })) },
		"checked":  func(s Scenario) string { return unindent(plain(func(p Printer) { p.checked(s.Checked) })) },
		"remedies": func(s Scenario) []remedy { return remedies(s.shown()) },
		"folder":   func(name string) bool { return name != "" && name == scenario.SafeName(name) },
	}).Parse(pageText))
})

// html is one file, whose policy lets it fetch nothing and run only its own script.
func (r Report) html() ([]byte, error) {
	sum := sha256.Sum256([]byte(pageScript))
	view := struct {
		Report
		Grids   []grid
		Singles []*Scenario
		Style   template.CSS
		Script  template.JS
		Policy  string
	}{
		Report: r, Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'",
	}
	view.Grids, view.Singles = r.grids()
	var out bytes.Buffer
	err := page().Execute(&out, view)
	return out.Bytes(), err
}

func anchor(name string) string { return "cell-" + scenario.SafeName(name) }

func unindent(text string) string {
	return strings.TrimPrefix(strings.ReplaceAll(text, "\n  ", "\n"), "  ")
}

func clock(seconds float64) string { return fmt.Sprintf("%d:%02d", int(seconds)/60, int(seconds)%60) }

// ticks gives up to eight round times along the axis.
func ticks(t Timeline) (times []float64) {
	every := 15.0
	for t.Seconds/every > 8 {
		every *= 2
	}
	for at := 0.0; at < t.Seconds*0.96; at += every {
		times = append(times, at)
	}
	return times
}

// lanes gives those that tell the story, or the others.
func lanes(t Timeline, main bool) Timeline {
	t.Lanes = slices.DeleteFunc(slices.Clone(t.Lanes), func(l Lane) bool { return main != (l.Involved || l.Kind == StepsLane || l.Kind == APIServerLane) })
	return t
}

type event struct {
	Mark
	Label string
}

// firstMarks tells the main lanes in words, in order of time. A repeated denial is told once.
func firstMarks(t Timeline) (events []event) {
	for _, lane := range lanes(t, true).Lanes {
		for i, m := range lane.Marks {
			if i == 0 || lane.Kind != DenialLane {
				events = append(events, event{m, lane.Label})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.From, b.From) })
	return events
}
