package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

// tried leaves in dir a trial's report as the first release wrote it, with the conclusion only in words.
func tried(t *testing.T, dir, conclusion string, runs ...harness.Verdict) {
	t.Helper()
	r := harness.Report{APIVersion: "rehearse/v1", Conclusion: []string{conclusion, "the fix adds no permission"}}
	for i, verdict := range runs {
		name := filepath.Base(dir) + []string{"", ".with-fix"}[i]
		r.Scenarios = append(r.Scenarios, harness.Result{Name: name, Verdict: verdict})
	}
	data, err := json.Marshal(r)
	require.NoError(t, err)
	write(t, filepath.Join(dir, "report.json"), string(data))
}

// assertReports looks for one outcome in all four reports.
func assertReports(t *testing.T, dir string, verdict harness.Verdict, heading, junit string) {
	t.Helper()
	assert.Contains(t, read(t, dir+"/report.json"), "\n  \"verdict\": \""+string(verdict))
	assert.Contains(t, read(t, dir+"/summary.md"), "## rehearse: "+heading+"\n")
	assert.Contains(t, read(t, dir+"/report.html"), "<title>rehearse: "+heading+"</title>")
	assert.Contains(t, read(t, dir+"/junit.xml"), `<testsuites name="rehearse" `+junit)
}

func TestATrialsConclusionDecidesEveryReport(t *testing.T) {
	const pass, fail, unknown = harness.Pass, harness.Fail, harness.Error
	junit := map[harness.Verdict]string{
		pass: `failures="0" errors="0"`, fail: `failures="1" errors="0"`, unknown: `failures="0" errors="1"`,
	}
	redGreen, green := []harness.Verdict{fail, pass}, []harness.Verdict{pass}
	for _, c := range []struct {
		conclusion string
		runs       []harness.Verdict
		want       harness.Verdict
		heading    string
	}{
		{"verified: red without the fix, green with it", redGreen, pass, "verify passed"},
		{"fixed: red without fix.yaml, and green with it on a fresh cluster", redGreen, pass, "fix passed"},
		{"culprit: app 1 → 2", redGreen, pass, "bisect passed"},
		{"first bad: to=1.3; the last good is 1.2", redGreen, pass, "bisect passed"},
		{"the scenario was never red: it has no fault as it is written", green, fail, "the trial failed"},
		{"not verified: red without the fix, and still red with it", redGreen, fail, "the trial failed"},
		{"no grant mends this: it crashes", green, fail, "fix failed"},
		{"not fixed: it needs dangerous grants", green, fail, "fix failed"},
		{"no upgrade is to blame: the failure comes without any", green, fail, "bisect failed"},
		{"no version is to blame: the last, 2, is green", green, fail, "bisect failed"},
		{"could not tell of 1.2: no engine", redGreen, unknown, "the trial could not tell"},
		{"red without the fix, but could not tell with it: no engine", redGreen, unknown, "the trial could not tell"},
		{"words of some other version", green, unknown, "the trial could not tell"},
	} {
		t.Run(c.conclusion, func(t *testing.T) {
			t.Chdir(t.TempDir())
			tried(t, "old", c.conclusion, c.runs...)
			for _, from := range []string{"old", "new"} {
				assert.Contains(t, exits(t, c.want.ExitCode(), "report", from, "--out", "new"), c.conclusion)
				assertReports(t, "new", c.want, c.heading, `tests="1" `+junit[c.want])
			}
		})
	}
}

func TestATrialExcusesOnlyItsOwnRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	tried(t, "all/bug", "verified: red without the fix, green with it", harness.Fail, harness.Pass)
	ran(t, "all/run", "other", harness.Fail)
	exits(t, 1, "report", "all", "--out", "all")
	assertReports(t, "all", harness.Fail, "verify passed; 0 pass, 1 fail, 0 error", `tests="2" failures="1"`)

	ran(t, "all/run", "other", harness.Pass)
	exits(t, 0, "report", "all", "--out", "all")
	tried(t, "all/bug", "the scenario was never red", harness.Pass)
	assert.NotContains(t, exits(t, 1, "report", "all", "--out", "all"), "with-fix")
	assertReports(t, "all", harness.Fail, "the trial failed; 1 pass, 0 fail, 0 error", `tests="2" failures="1"`)
}

func TestATrialWritesItsVerdict(t *testing.T) {
	newcomer(t)
	exits(t, 3, "bisect", ".")
	assertReports(t, "rehearse-out", harness.Error, "bisect could not tell", `tests="1" failures="0" errors="1"`)
}

func TestTheReleasedFixIsGreen(t *testing.T) {
	out := t.TempDir()
	exits(t, 0, "report", own.Released(t, "b1638ca/fix"), "--out", out)
	assertReports(t, out, harness.Pass, "fix passed", `tests="1" failures="0" errors="0"`)
}
