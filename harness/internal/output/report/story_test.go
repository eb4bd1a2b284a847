package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// brokenRoute has its findings in order of time: one that healed, the cause, and what users would see.
func brokenRoute() result.Scenario {
	return result.Scenario{
		Name: "edge", Verdict: finding.Fail, Started: time.Date(2026, 3, 4, 5, 6, 0, 0, time.UTC),
		Findings: []finding.Finding{
			{ID: "healed", Kind: finding.Denial, Status: finding.Healed},
			{ID: "warning", Kind: finding.HotLoop, Status: finding.Warning, Message: "it loops"},
			{ID: "crd", Kind: finding.APIError, Cause: "stale-crd", Status: finding.Failing, Step: 1, Message: "the CRD is stale"},
			{
				ID: "route", Kind: finding.Unavailable, Cause: "requests-fail", Status: finding.Failing, Step: 1,
				Message: "the route gets 404", CausedBy: []string{"crd"},
			},
		},
		Steps: []result.Step{{Step: 1, Title: "upgrade edge", Changes: result.Changes{
			Added:  []string{"ConfigMap a/one", "ConfigMap a/two", "Secret a/three"},
			Images: []result.ImageChange{{From: "edge:1", To: "edge:2", Workloads: []string{"Deployment a/edge"}}},
		}}},
		Timeline: result.Timeline{Seconds: 9, Lanes: []result.Lane{{Kind: result.StepsLane, Label: "steps", Marks: []result.Mark{{From: 0, To: 9, State: "step", Text: "1"}}}}},
	}
}

func written(t *testing.T, s result.Scenario) (dir string, read func(name string) string) {
	dir = t.TempDir()
	write(t, dir, result.Report{APIVersion: scenario.APIVersion, Scenarios: []result.Scenario{s}}.Completed())
	return dir, func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(data)
	}
}

func assertInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	last := -1
	for _, part := range parts {
		at := strings.Index(text, part)
		assert.Greater(t, at, last, "%q is missing, or comes too soon", part)
		last = at
	}
}

func TestAReportOpensOnWhatBroke(t *testing.T) {
	_, read := written(t, brokenRoute())
	_, page, _ := strings.Cut(read(HTMLFile), "<section")
	assertInOrder(t, page, "2026-03-04 05:06 UTC", "Requests fail", "the route gets 404", "Users would see",
		"the CRD is stale", "<h3>Timeline", "it loops", "edge:1 → 2", "ConfigMap a/one, a/two, Secret a/three")
	assertInOrder(t, asText(brokenRoute()), "2026-03-04 05:06 UTC", "Requests fail", "the route gets 404",
		"cause: the CRD is stale", "it loops", "edge:1 → 2")
	assert.Contains(t, read(MarkdownFile), "**Requests fail**: `the route gets 404` | `the CRD is stale` |")
}

func TestFailingFindingsComeFirstInTheJSON(t *testing.T) {
	s := brokenRoute()
	dir, _ := written(t, s)
	saved := readBack(t, dir)
	var ids []string
	for _, f := range saved.Scenarios[0].Findings {
		ids = append(ids, f.ID)
	}
	assert.Equal(t, []string{"crd", "route", "warning", "healed"}, ids)
	assert.Equal(t, "healed", s.Findings[0].ID, "the caller's result is left as it was")
}

func TestAReproducedRegressionIsNotHeadedPass(t *testing.T) {
	s := brokenRoute()
	s.Verdict, s.Reproduced = finding.Pass, true
	assert.True(t, strings.HasPrefix(render(s), "REPRODUCED  edge"), render(s))
	assert.Contains(t, render(s), "the route gets 404")

	dir, read := written(t, s)
	assert.NotContains(t, read(HTMLFile), "Nothing broke")
	assert.NotContains(t, read(JUnitFile), "<failure")
	saved := readBack(t, dir)
	assert.Equal(t, finding.Pass, saved.Scenarios[0].Verdict)
	assert.Equal(t, finding.ExitPass, saved.ExitCode())
	assert.Equal(t, "1 reproduced as expected; 0 pass, 0 fail, 0 error", saved.Tally())
}

func TestEveryKindSaysWhatUsersWouldSee(t *testing.T) {
	for _, kind := range finding.Kinds() {
		assert.NotEmpty(t, impactOf(finding.Finding{Kind: kind, Cause: "any-other"}).Seen, kind)
	}
	assert.Equal(t, "Failing", impactOf(finding.Finding{Kind: "of-a-later-release"}).Title)
}

func TestImageChangesReadPlainly(t *testing.T) {
	for want, change := range map[string]result.ImageChange{
		"app:1 → 2":                         {From: "app:1", To: "app:2"},
		"old/app:1 → new/app:1":             {From: "old/app:1", To: "new/app:1"},
		"mirror:5000/a → mirror:5000/b:1.1": {From: "mirror:5000/a", To: "mirror:5000/b:1.1"},
		"app:1 (started)":                   {To: "app:1"},
		"app:1 (stopped)":                   {From: "app:1"},
	} {
		assert.Equal(t, want, change.String())
	}
}

func TestAPassWithNoRunSaysWhy(t *testing.T) {
	_, read := written(t, result.Scenario{Name: "chart", Verdict: finding.Pass, Notes: []string{"no change"}})
	assert.Contains(t, read(MarkdownFile), "note: no change")
	assert.Contains(t, read(HTMLFile), "nothing to rehearse")
	assert.NotContains(t, read(HTMLFile), "Nothing broke")
}
