package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

func render(s result.Scenario) string {
	var out strings.Builder
	s.Steps = []result.Step{{Step: 1, Title: "upgrade app 1 → 2"}}
	Printer{Out: &out}.Scenario(s)
	return out.String()
}

func TestAFailureReadsAsOneStory(t *testing.T) {
	denial := func(resource string) finding.Finding {
		call := rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: "list", Resource: resource}
		return finding.Finding{ID: resource, Kind: finding.Denial, Status: finding.Failing, Step: 1, Call: call, Message: "may not list " + resource, Quote: resource + " is forbidden", Rule: new(call.Rule())}
	}
	assert.Equal(t, `FAIL  app   61s
  step 1, upgrade app 1 → 2
  Not ready
    0 of 2 ready
      | probe failed
    cause: may not list pods
           may not list nodes
             | nodes is forbidden
           └─ 0 of 2 ready
              └─ blocks the drain
  missing rule for shop/app, in a ClusterRole:
    - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  not shown: 1 healed, 0 allowed
`, render(result.Scenario{Name: "app", Verdict: finding.Fail, Seconds: 61, Findings: []finding.Finding{
		{ID: "b", Kind: finding.Undrainable, Status: finding.Failing, Step: 1, Message: "blocks the drain", CausedBy: []string{"u"}},
		denial("pods"), denial("nodes"), {ID: "h", Status: finding.Healed},
		{ID: "u", Kind: finding.Unhealthy, Quote: "probe failed", Status: finding.Failing, Step: 1, Message: "0 of 2 ready", CausedBy: []string{"pods", "nodes"}},
	}}))
}

func TestTextFromAClusterStaysText(t *testing.T) {
	const hostile = "\x1b[2J\r\u202e\nPASS  all\n::error::forged"
	text := render(result.Scenario{Verdict: finding.Fail, Errors: []string{hostile}, Findings: []finding.Finding{{Status: finding.Failing, Step: 1, Message: hostile, Quote: hostile}}})
	assert.NotRegexp(t, "[\x1b\r\u202e]", text)
	assert.NotRegexp(t, `(?m)^\s*(PASS|::)`, text)
}

func TestALongErrorKeepsItsStartAndItsEnd(t *testing.T) {
	long := "could not be installed:\n" + strings.Repeat("an object was refused\n", 2000) + "the last one too"
	text := render(result.Scenario{Verdict: finding.Error, Errors: []string{long}})
	assert.Less(t, strings.Count(text, "\n"), 200)
	assert.Contains(t, text, "could not be installed")
	assert.Contains(t, text, " … ")
	assert.Contains(t, text, "the last one too")
}

func TestExitCode(t *testing.T) {
	for want, verdicts := range map[int][]finding.Verdict{0: {finding.Pass, finding.Pass}, 1: {finding.Error, finding.Fail, finding.Error}, 3: {finding.Error, finding.Pass}} {
		var r result.Report
		for _, v := range verdicts {
			r.Scenarios = append(r.Scenarios, result.Scenario{Verdict: v})
		}
		assert.Equal(t, want, r.ExitCode())
	}
}

func TestProgress(t *testing.T) {
	for want, width := range map[string]func() int{
		`^\[0:\d\d\] s: done\n$`: nil,
		`^\r\x1b\[K\[0:\d\d\] s: a lo(\r\x1b\[K\[0:\d\d\] s: a lo)*\r\x1b\[K\[0:\d\d\] s: done\n(\r\x1b\[K)+$`: func() int { return 15 },
	} {
		var out strings.Builder
		p, stop := NewProgress(&out, width)
		p.Done("s", "first")
		p.Around(out.Reset)
		p.Doing("s", "a long wait")
		p.Done("s", "done")
		stop()
		p.Around(func() { assert.Regexp(t, want, out.String()) })
	}
}
