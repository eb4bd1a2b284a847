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
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// brokenRoute has its findings in order of time: one that healed, the cause, and what users would see.
func brokenRoute() Scenario {
	return Scenario{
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
		Steps: []Step{{Step: 1, Title: "upgrade edge", Changes: Changes{
			Added:  []string{"ConfigMap a/one", "ConfigMap a/two", "Secret a/three"},
			Images: []ImageChange{{From: "edge:1", To: "edge:2", Workloads: []string{"Deployment a/edge"}}},
		}}},
		Timeline: Timeline{Seconds: 9, Lanes: []Lane{{Kind: StepsLane, Label: "steps", Marks: []Mark{{0, 9, "step", "1"}}}}},
	}
}

func written(t *testing.T, s Scenario) (dir string, read func(name string) string) {
	dir = t.TempDir()
	require.NoError(t, Report{APIVersion: scenario.APIVersion, Scenarios: []Scenario{s}}.Completed().Write(dir))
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
	_, page, _ := strings.Cut(read(htmlFile), "<section")
	assertInOrder(t, page, "2026-03-04 05:06 UTC", "Requests fail", "the route gets 404", "Users would see",
		"the CRD is stale", "<h3>Timeline", "it loops", "edge:1 → 2", "ConfigMap a/one, a/two, Secret a/three")
	assertInOrder(t, brokenRoute().asText(), "2026-03-04 05:06 UTC", "Requests fail", "the route gets 404",
		"cause: the CRD is stale", "it loops", "edge:1 → 2")
	assert.Contains(t, read(markdownFile), "**Requests fail**: `the route gets 404` | `the CRD is stale` |")
}

func TestFailingFindingsComeFirstInTheJSON(t *testing.T) {
	s := brokenRoute()
	dir, _ := written(t, s)
	saved, err := ReadJSON[Report](filepath.Join(dir, jsonFile))
	require.NoError(t, err)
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
	assert.NotContains(t, read(htmlFile), "Nothing broke")
	assert.NotContains(t, read(junitFile), "<failure")
	saved, err := ReadJSON[Report](filepath.Join(dir, jsonFile))
	require.NoError(t, err)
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
	for want, change := range map[string]ImageChange{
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
	_, read := written(t, Scenario{Name: "chart", Verdict: finding.Pass, Notes: []string{"no change"}})
	assert.Contains(t, read(markdownFile), "note: no change")
	assert.Contains(t, read(htmlFile), "nothing to rehearse")
	assert.NotContains(t, read(htmlFile), "Nothing broke")
}
