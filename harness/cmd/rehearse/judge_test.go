package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

// copyReleased gives an empty working folder with a copy of the first release's output in saved/.
func copyReleased(t *testing.T) {
	from := os.DirFS(own.Released(t, "b1638ca"))
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "saved"), from))
	t.Chdir(dir)
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = read(t, path)
		}
		return err
	}))
	return files
}

func resultsIn(t *testing.T, dirs ...string) map[string]harness.Result {
	byName := map[string]harness.Result{}
	for _, dir := range dirs {
		var r harness.Report
		require.NoError(t, json.Unmarshal([]byte(read(t, dir+"/report.json")), &r))
		for _, s := range r.Scenarios {
			byName[s.Name] = s
		}
	}
	return byName
}

func findingIDs(r harness.Result) (ids []string) {
	for _, f := range r.Findings {
		ids = append(ids, f.ID+" "+string(f.Status))
	}
	return ids
}

func TestReleasedEvidenceKeepsItsVerdictsAndFindings(t *testing.T) {
	copyReleased(t)
	before := contents(t, ".")
	assert.Contains(t, exits(t, 1, "judge", "saved"), "1 reproduced as expected; 2 pass, 1 fail, 0 error")
	exits(t, 0, "judge", "saved/run")
	exits(t, 1, "judge", "saved/fix/traefik-image-only")
	assert.Equal(t, before, contents(t, "."), "without --out it writes nothing")

	exits(t, 1, "judge", "saved", "--out", "again")
	assert.Equal(t, before, contents(t, "saved"))
	then, now := resultsIn(t, "saved/run", "saved/fix"), resultsIn(t, "again")
	require.Len(t, now, 4)
	for name, want := range then {
		got := now[name]
		assert.Equal(t, want.Verdict, got.Verdict, name)
		assert.Equal(t, want.Reproduced, got.Reproduced, name)
		assert.ElementsMatch(t, findingIDs(want), findingIDs(got), name)
		assert.Equal(t, want.Versions, got.Versions, name)
		assert.Equal(t, want.Seconds, got.Seconds, name)
		assert.FileExists(t, filepath.Join("again", got.Evidence, "evidence.json"))
	}
}

func TestJudgeTakesAllowAndExpectFromAScenario(t *testing.T) {
	copyReleased(t)
	const red = "saved/fix/traefik-image-only"
	// Nothing that it names exists, so it cannot have been rendered.
	const head = "apiVersion: rehearse/v1\nkind: Scenario\nstack: {kubernetes: 1.31, a: {manifests: [absent.yaml]}}\n"
	write(t, "expect.yaml", head+"name: traefik-image-only\nvars: {kind: }\nexpect: [{kind: '${kind}'}]")
	assert.Contains(t, exits(t, 0, "judge", "saved", "--scenario", "expect.yaml", "--set", "kind=denial"), "2 reproduced as expected; 2 pass")
	assert.Contains(t, exits(t, 1, "judge", red, "--scenario", "expect.yaml", "--set", "kind=revoked"), "expect.yaml:6")

	write(t, "none.yaml", head+"name: other\n")
	exits(t, 1, "judge", "saved/run/kubespray-12487", "--scenario", "none.yaml")

	write(t, "allow.yaml", "allow:\n- {kind: denial, reason: known}\n- {kind: unhealthy, reason: known}\n")
	exits(t, 0, "judge", red, "--scenario", "allow.yaml")
	write(t, "allow.yaml", "allow:\n- {kind: denial}\n")
	said := exits(t, 2, "judge", red, "--scenario", "allow.yaml")
	assert.Contains(t, said, "allow.yaml:2: an allowance needs a reason")
}

func TestJudgeRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	ran(t, "out", "a", harness.Pass)
	write(t, "empty/notes.txt", "")
	write(t, "cut/a/evidence.json", `{"apiVersion": "rehearse/v1", "st`)
	require.NoError(t, os.Symlink("out", "link"))
	before := contents(t, "out")
	for want, args := range map[string][]string{
		"needs one folder":                 {},
		"no evidence.json":                 {"empty"},
		"no such file":                     {"absent"},
		"cut/a/evidence.json: ":            {"cut"},
		"--out out would change out":       {"out", "--out", "out"},
		"--out link/new would change out":  {"out", "--out", "link/new"},
		"--set needs --scenario":           {"out", "--set", "a=b"},
		"absent.yaml: no such file or dir": {"out", "--scenario", "absent.yaml"},
	} {
		assert.Contains(t, exits(t, 2, append([]string{"judge"}, args...)...), want)
	}
	assert.Equal(t, before, contents(t, "out"))
}

func TestJudgeKeepsAttemptsTwinsAndWhatNeverRan(t *testing.T) {
	newcomer(t)
	exits(t, 3, "run", "scenario.yaml", "--retries", "1", "--out", "all/1")
	ran(t, "all/2", "first", harness.Pass)
	_, err := harness.WriteReport("all/2", []harness.Result{{Name: "first", Evidence: "first"}, {Name: "killed", NotRun: true}})
	require.NoError(t, err)

	assert.Contains(t, exits(t, 3, "judge", "all", "--out", "again"), "0 pass, 0 fail, 3 error")
	results := resultsIn(t, "again")
	require.Len(t, results["first"].Attempts, 1)
	assert.FileExists(t, "again/first.attempt-1/evidence.json")
	assert.Equal(t, "pass", read(t, filepath.Join("again", results["2/first"].Evidence, "events.txt")))
	assert.True(t, results["killed"].NotRun)
}
