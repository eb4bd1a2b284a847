package report

import (
	"cmp"
	"encoding/xml"
	"math"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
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

func (r Report) junit() ([]byte, error) {
	all := junitSuites{junitCounts: junitCounts{Name: "rehearse"}}
	for _, t := range r.trials() {
		c, fault := t.junitCase(r.Scenarios)
		all.add(c, t.Verdict, fault)
	}
	scenarios := r.counted()
	for _, shard := range r.MissingShards {
		scenarios = append(scenarios, Scenario{Name: "shard " + shard.String(), Verdict: finding.Error, Errors: []string{"its report is missing"}})
	}
	for _, s := range scenarios {
		c := junitCase{Name: Printable(s.Name), Class: Printable(cmp.Or(s.Of, s.Name)), File: Printable(s.File), Time: s.Seconds}
		all.add(c, s.Verdict, junitFault{s.Gist(), s.asText()})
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
