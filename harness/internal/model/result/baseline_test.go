package result

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestBaseline(t *testing.T) {
	night := func(verdict finding.Verdict, ids ...string) Report {
		s := Scenario{Name: "s", Verdict: verdict, Steps: make([]Step, 2)}
		for _, id := range ids {
			s.Findings = append(s.Findings, finding.Finding{ID: id, Status: finding.Failing, Step: 1})
		}
		return Report{Scenarios: []Scenario{s}}
	}
	for _, c := range []struct {
		then, now Report
		want      finding.Change
		fixed     int
	}{
		{night(finding.Pass), night(finding.Pass), "", 0},
		{Report{}, night(finding.Fail, "x"), finding.New, 0},
		{night(finding.Fail, "x", "y"), night(finding.Fail, "x"), finding.StillFailing, 1},
		{night(finding.Fail, "x"), night(finding.Fail, "x", "y"), finding.New, 0},
		{night(finding.Fail, "x"), night(finding.Pass), finding.Fixed, 1},
		{night(finding.Fail, "x"), night(finding.Error), "", 0},
	} {
		c.now.Compare(c.then)
		assert.Equal(t, c.want, c.now.Scenarios[0].Change)
		assert.Len(t, c.now.Scenarios[0].Fixed, c.fixed)
	}
}
