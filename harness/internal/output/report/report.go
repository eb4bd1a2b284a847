// Package report renders results for terminals, and as JSON, JUnit, Markdown and HTML.
package report

import (
	"encoding/json"
	"errors"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// The four reports.
const (
	JSONFile     = "report.json"
	JUnitFile    = "junit.xml"
	MarkdownFile = "summary.md"
	HTMLFile     = "report.html"
)

// Render gives the content of the four reports, by the names of their files, with no secret in them.
// If one cannot be rendered, the others are still there.
func Render(r result.Report) (map[string][]byte, error) {
	r.Verdict = r.Overall()
	r = secret.HideIn(r)
	for i, s := range r.Scenarios {
		r.Scenarios[i].Findings = result.FailingFirst(s.Findings)
	}
	renderers := map[string]func(result.Report) ([]byte, error){
		JSONFile: asJSON, JUnitFile: junit, MarkdownFile: markdown, HTMLFile: html,
	}
	files := map[string][]byte{}
	var failures []error
	for name, render := range renderers {
		data, err := render(r)
		if err == nil {
			files[name] = data
		}
		failures = append(failures, err)
	}
	return files, errors.Join(failures...)
}

func asJSON(r result.Report) ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}
