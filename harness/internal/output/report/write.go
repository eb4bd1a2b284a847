package report

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// The four reports.
const (
	jsonFile     = "report.json"
	junitFile    = "junit.xml"
	markdownFile = "summary.md"
	htmlFile     = "report.html"
)

// Write writes the four reports into a folder. It writes none if a user's file has the name of one.
func (r Report) Write(dir string) error {
	err := CheckReports(dir)
	if err != nil {
		return err
	}
	r.Verdict, r.Trials = r.overall(), r.trials()
	r.Scenarios = slices.Clone(r.Scenarios)
	for i, s := range r.Scenarios {
		r.Scenarios[i].Findings = failingFirst(s.Findings)
	}
	failures := []error{WriteJSON(filepath.Join(dir, jsonFile), r)}
	renderers := map[string]func() ([]byte, error){junitFile: r.junit, markdownFile: r.markdown, htmlFile: r.html}
	for name, render := range renderers {
		data, err := render()
		if err == nil {
			err = WriteFile(filepath.Join(dir, name), data)
		}
		failures = append(failures, err)
	}
	return cmp.Or(failures...)
}

// failingFirst orders a copy by how much each finding matters. Within a status, causes stay before their effects.
func failingFirst(findings []finding.Finding) []finding.Finding {
	order := []finding.Status{finding.Failing, finding.Warning, finding.Preexisting, finding.Allowed, finding.Healed}
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b finding.Finding) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
	return sorted
}

// WriteJSON writes one value.
func WriteJSON[T any](file string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(file, append(data, '\n'))
}

// WriteFile swaps a file whole, so that a run that is killed, or fills its disk, leaves the last complete version.
func WriteFile(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	// A random name is no file of the user's.
	partial := filepath.Join(filepath.Dir(file), ".rehearse-"+rand.Text())
	err := os.WriteFile(partial, data, 0o644)
	if err == nil {
		err = os.Rename(partial, file)
	}
	if err != nil {
		_ = os.Remove(partial) // it may never have been made
	}
	return err
}

// plain is what a Printer writes, with no colour. Nothing in it is a control character but the line ends.
func plain(write func(Printer)) string {
	var text strings.Builder
	write(Printer{Out: &text})
	return text.String()
}

// asText is a scenario as the terminal tells it, with the images of one that did not pass.
func (s Scenario) asText() string {
	return plain(func(p Printer) {
		p.Scenario(s)
		if s.Verdict != finding.Pass {
			for _, image := range slices.Sorted(maps.Keys(s.Images)) {
				p.say("  ", "", "image: "+image+" "+s.Images[image])
			}
		}
	})
}

// Gist is the first reason that a scenario did not pass.
func (s Scenario) Gist() string {
	var reasons []string
	for _, f := range s.shown() {
		if len(f.CausedBy) == 0 {
			reasons = append(reasons, f.Message)
		}
	}
	reasons = slices.Concat(s.NotReproduced, reasons, s.Errors)
	if s.Verdict == finding.Error {
		reasons = slices.Concat(s.Errors, reasons)
	}
	first, _, _ := strings.Cut(cmp.Or(reasons...), "\n")
	return Printable(first)
}
