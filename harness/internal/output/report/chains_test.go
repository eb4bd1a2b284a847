package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

func TestOneMissingPermissionIsOneStory(t *testing.T) {
	var findings []finding.Finding
	for i := range 5000 {
		call := rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: "get", Resource: "secrets", Name: fmt.Sprint("s", i)}
		findings = append(findings, finding.Finding{
			ID: call.Name, Kind: finding.Denial, Status: finding.Failing, Step: 1, Call: call,
			Message: "may not get " + call.Name, Rule: new(call.Rule()),
		}, finding.Finding{
			ID: "o" + call.Name, Kind: finding.Unhealthy, Status: finding.Failing, Step: 1, Call: rbac.Call{Resource: "items"},
			Message: fmt.Sprint("item ", i), CausedBy: []string{"s0"},
		})
	}
	assert.Equal(t, `FAIL  app   0s
  step 1, upgrade app 1 → 2
  Not ready
    item 0
    item 1
    item 2
    and 4997 more like these
    cause: may not get s0
           may not get s1
           may not get s2
           and 4997 more like these
  missing rule for shop/app, in a ClusterRole:
    - {apiGroups: [""], resources: [secrets], verbs: [get]}  # this lets it read every Secret there
`, render(result.Scenario{Name: "app", Verdict: finding.Fail, Findings: findings}))
}

func TestEveryReportSaysWhatAPassCoversAndWarnsOf(t *testing.T) {
	s := result.Scenario{Name: "app", Verdict: finding.Pass, Checked: result.Checked{
		Checks:  []result.Coverage{{Check: "health", Counts: map[string]int{"pods": 7}, Unseen: []string{"the far side"}}},
		Watched: []result.Watched{{}, {Step: 1, Seconds: 31, SecondsAfterReady: 12}},
	}}
	for i := range 9 {
		s.Findings = append(s.Findings, finding.Finding{
			ID: fmt.Sprint(i), Kind: finding.Revoked, Status: finding.Warning, Message: "may no longer watch",
			Call: rbac.Call{Subject: "app", Resource: fmt.Sprint("kind", i)},
		})
	}
	dir := t.TempDir()
	write(t, dir, result.Report{APIVersion: scenario.APIVersion, Scenarios: []result.Scenario{s}}.Completed())
	for _, name := range []string{"summary.md", "junit.xml", "report.html"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		for _, want := range []string{"pods 7", "step 1 for 31s, 12s of it", "not seen", "the far side", "(and 8 more like it)"} {
			assert.Equal(t, 1, strings.Count(string(data), want), "%s in %s", want, name)
		}
	}
	saved := readBack(t, dir)
	assert.Equal(t, s.Checked, saved.Scenarios[0].Checked)
}
