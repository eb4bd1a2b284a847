package report

import (
	"cmp"
	"encoding/xml"
	"math"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite struct {
		junitCounts
		Cases []junitCase `xml:"testcase"`
	} `xml:"testsuite"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	File    string      `xml:"file,attr,omitempty"`
	Time    float64     `xml:"time,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func junit(r result.Report) ([]byte, error) {
	all := junitSuites{junitCounts: junitCounts{Name: "rehearse"}}
	for _, t := range r.Trials {
		c, fault := trialCase(t, r.Scenarios)
		all.add(c, t.Verdict, fault)
	}
	scenarios := r.Counted()
	for _, shard := range r.MissingShards {
		scenarios = append(scenarios, result.Scenario{Name: "shard " + shard.String(), Verdict: finding.Error, Errors: []string{"its report is missing"}})
	}
	for _, s := range scenarios {
		c := junitCase{Name: words.Printable(s.Name), Class: words.Printable(cmp.Or(s.Of, s.Name)), File: words.Printable(s.File), Time: s.Seconds}
		all.add(c, s.Verdict, junitFault{s.Gist(), asText(s)})
	}
	all.Suite.junitCounts = all.junitCounts
	data, err := xml.MarshalIndent(all, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}

func (all *junitSuites) add(c junitCase, verdict finding.Verdict, fault junitFault) {
	switch verdict {
	case finding.Pass:
		c.Output = fault.Text
	case finding.Fail:
		c.Failure = &fault
		all.Failures++
	default:
		c.Error = &fault
		all.Errors++
	}
	all.Tests++
	all.Time = math.Round((all.Time+c.Time)*10) / 10
	all.Suite.Cases = append(all.Suite.Cases, c)
}

// trialCase is one test case for the trial and all its runs.
func trialCase(t result.Trial, all []result.Scenario) (junitCase, junitFault) {
	c := junitCase{Name: t.Title(), Class: t.Title()}
	text := plain(func(p Printer) { p.Lines(t.Conclusion) })
	gist, _, _ := strings.Cut(text, "\n")
	runs := slices.DeleteFunc(slices.Clone(all), func(s result.Scenario) bool { return !slices.Contains(t.Runs, s.Name) })
	for _, s := range runs {
		text += "\n" + asText(s)
		c.Time = math.Round((c.Time+s.Seconds)*10) / 10
	}
	if len(runs) > 0 {
		c.Name, c.File = words.Printable(runs[0].Name), words.Printable(runs[0].File)
	}
	return c, junitFault{gist, text}
}
