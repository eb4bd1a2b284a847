package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

func write(t *testing.T, file, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

// exits runs the command, and returns all that it printed.
func exits(t *testing.T, want int, args ...string) string {
	t.Helper()
	code, stdout, stderr := rehearse(t, args...)
	require.Equal(t, want, code, "%s\n%s%s", args, stdout, stderr)
	return stdout + stderr
}

// ran leaves in dir what a run of one scenario would.
func ran(t *testing.T, dir, name string, verdict harness.Verdict) {
	t.Helper()
	_, err := harness.WriteReport(dir, []harness.Result{{Name: name, Verdict: verdict, Evidence: name}})
	require.NoError(t, err)
	write(t, filepath.Join(dir, name, "evidence.json"), `{"apiVersion": "rehearse/v1", "scenario": "`+name+`"}`)
	write(t, filepath.Join(dir, name, "events.txt"), string(verdict))
}

func TestReportSparesTheUsersFolderOfTheSameName(t *testing.T) {
	t.Chdir(t.TempDir())
	mine := []string{"app/scenario.yaml", "app/logs/mine.log", "report.json.partial"}
	for _, file := range mine {
		write(t, file, "mine")
	}
	ran(t, "shard", "app", harness.Pass)
	write(t, "shard/app/logs/shop_web-1_web_0.log", "first run")
	exits(t, 0, "report", "shard", "--out", ".")
	assert.Equal(t, "first run", read(t, "app/logs/shop_web-1_web_0.log"))

	require.NoError(t, os.RemoveAll("shard"))
	ran(t, "shard", "app", harness.Fail)
	exits(t, 1, "report", "shard", "--out", ".")
	assert.Equal(t, "fail", read(t, "app/events.txt"))
	assert.NoFileExists(t, "app/logs/shop_web-1_web_0.log", "it belongs to the earlier run")
	for _, file := range mine {
		assert.Equal(t, "mine", read(t, file))
	}
}

func TestNoCommandOverwritesTheUsersFile(t *testing.T) {
	for _, file := range []string{
		"report.json", "junit.xml", "summary.md", "report.html", "first/evidence.json", "first/events.txt",
	} {
		t.Run(file, func(t *testing.T) {
			newcomer(t)
			ran(t, "shard", "first", harness.Pass)
			write(t, "out/"+file, "mine")
			assert.Contains(t, exits(t, 2, "report", "shard", "--out", "out"), file+": rehearse did not write")
			code, stdout, stderr := rehearse(t, "run", "scenario.yaml", "--out", "out", "--retries", "1")
			assert.NotZero(t, code)
			assert.Contains(t, stdout+stderr, file+": rehearse did not write")
			assert.Equal(t, "mine", read(t, "out/"+file))
		})
	}
}

func TestARetryMovesOnlyTheEvidence(t *testing.T) {
	newcomer(t)
	write(t, "first/notes.txt", "mine")
	write(t, "first.attempt-1/notes.txt", "mine too")
	for range 2 {
		assert.Contains(t, exits(t, 3, "run", "scenario.yaml", "--out", ".", "--retries", "1"), "retried: attempt 1")
		assert.Equal(t, "mine", read(t, "first/notes.txt"))
		assert.Equal(t, "mine too", read(t, "first.attempt-1/notes.txt"))
		assert.FileExists(t, "first.attempt-1/evidence.json")
	}
}

func TestFixSparesTheUsersOwnFix(t *testing.T) {
	for _, file := range []string{"fix.yaml", "fix.unproved.yaml", "fix.yaml/role.yaml"} {
		t.Run(file, func(t *testing.T) {
			newcomer(t)
			const role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: mine\n"
			write(t, "out/"+file, role)
			assert.Contains(t, exits(t, 2, "fix", "scenario.yaml", "--out", "out"), "rehearse did not write")
			assert.Equal(t, role, read(t, "out/"+file))
		})
	}
}

func TestReportFindsAFailureAtAnyDepth(t *testing.T) {
	for _, red := range []string{"all/concurrent.2", "all/1/concurrent.2", "all/a/b/c", "all/out"} {
		t.Run(red, func(t *testing.T) {
			t.Chdir(t.TempDir())
			ran(t, "all", "top", harness.Pass)
			ran(t, "all/1", "green", harness.Pass)
			ran(t, red, "red", harness.Fail)
			write(t, "all/coverage/report.json", `{"lines": 80}`)
			require.NoError(t, os.Symlink("..", "all/1/loop"))
			for _, out := range []string{"elsewhere", "all/out", "all/out", "all", "all"} {
				assert.Contains(t, exits(t, 1, "report", "all", "--out", out), "2 pass, 1 fail, 0 error")
			}
		})
	}
}

func TestReportFollowsAShardThatChangedSinceTheLastMerge(t *testing.T) {
	for _, args := range [][]string{
		{"shards", "--out", "shards"}, {"shards", "--out", "shards/all"}, {".", "--out", "night"},
		{"shards/1", "shards/2", "--out", "shards/1"},
	} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			t.Chdir(t.TempDir())
			ran(t, "shards/1", "a", harness.Pass)
			for _, verdict := range []harness.Verdict{harness.Pass, harness.Fail, harness.Error, harness.Pass} {
				ran(t, "shards/2", "b", verdict)
				exits(t, verdict.ExitCode(), append([]string{"report"}, args...)...)
				assert.Equal(t, string(verdict), read(t, args[len(args)-1]+"/b/events.txt"))
			}
		})
	}
}

func TestReportKeepsAFailureWhoseFolderWasUsedAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	ran(t, "latest", "a", harness.Fail)
	exits(t, 1, "report", "latest", "--out", "all")
	ran(t, "latest", "b", harness.Pass)
	assert.Contains(t, exits(t, 1, "report", "all", "latest", "--out", "all"), "1 pass, 1 fail")

	ran(t, "other", "a", harness.Pass)
	assert.Contains(t, exits(t, 2, "report", "all", "other", "--out", "all"), "a has a result in all too")
}

func TestReportRefusesAReportWithNoScenarios(t *testing.T) {
	t.Chdir(t.TempDir())
	ran(t, "green", "a", harness.Pass)
	write(t, "empty/report.json", `{"apiVersion": "rehearse/v1", "scenarios": []}`)
	write(t, "shard/report.json", `{"apiVersion": "rehearse/v1", "shard": {"index": 1, "of": 1}}`)
	for _, dirs := range [][]string{{"empty"}, {"green", "empty"}, {"shard"}} {
		assert.Contains(t, exits(t, 2, append([]string{"report"}, dirs...)...), "no scenarios")
	}
	exits(t, 0, "report", "green", "--baseline", "empty")
}

func TestTheBaselineIsNotMerged(t *testing.T) {
	t.Chdir(t.TempDir())
	ran(t, "tonight/1", "a", harness.Pass)
	ran(t, "last/night", "a", harness.Fail)
	assert.Contains(t, exits(t, 0, "report", ".", "--baseline", "last/night"), "PASS  a   fixed")
}
