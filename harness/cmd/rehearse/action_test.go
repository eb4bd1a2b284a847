//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const actionDir = "../../../.github/actions/rehearse"

// standIn takes the command's place. It logs its arguments, and ends as $DIFF_CODE and $RUN_CODE say.
const standIn = `#!/bin/sh
printf '[%s]' "$@" >>calls
echo >>calls
if [ "$1" = diff ]; then
  if [ "$DIFF_CODE" = 2 ]; then echo '# a <b>bad</b> file' >&2; else echo '## the diff'; fi
  exit "$DIFF_CODE"
fi
[ ! -f rehearse-out/diff.md ] || exit 9
[ -n "$NO_REPORT" ] || echo '## the verdict' >rehearse-out/summary.md
exit "$RUN_CODE"
`

// runAction runs the action's script in a workspace that holds an earlier run's summary.
func runAction(t *testing.T, command string, env ...string) (code int, calls, summary string) {
	t.Helper()
	root := t.TempDir()
	script, earlier := filepath.Join(root, ".github/actions/rehearse/run"), filepath.Join(root, "rehearse-out/summary.md")
	for file, text := range map[string]string{script: read(t, actionDir+"/run"), root + "/bin/rehearse": standIn, earlier: "## earlier\n"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, os.WriteFile(file, []byte(text), 0o700))
	}
	require.NoError(t, os.Chtimes(earlier, time.Time{}, time.Now().Add(-time.Hour)))
	cmd := exec.CommandContext(t.Context(), "bash", script, command)
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "GITHUB_WORKSPACE=" + root, "GITHUB_STEP_SUMMARY=" + root + "/job", "DIFF_CODE=0", "RUN_CODE=0",
	}, env...)
	output, _ := cmd.CombinedOutput() // its code is the result
	t.Log(string(output))
	calls, summary = read(t, root+"/calls"), read(t, root+"/job")
	if strings.HasPrefix(calls, "[diff]") {
		assert.True(t, strings.HasPrefix(summary, read(t, root+"/rehearse-out/diff.md")))
	}
	return cmd.ProcessState.ExitCode(), calls, summary
}

func TestTheActionsSummaryAndExitCode(t *testing.T) {
	const base, both = "INPUT_BASE=HEAD^1", "## the diff\n\n## the verdict\n"
	for _, c := range []struct {
		command string
		env     []string
		code    int
		summary string
	}{
		{"run", nil, 0, "## the verdict\n"},
		{"run", []string{base, "RUN_CODE=1"}, 1, both},
		{"run", []string{base, "DIFF_CODE=1"}, 0, both},
		{"run", []string{base, "NO_REPORT=1"}, 0, "## the diff\n\n## rehearse: nothing to run\n"},
		{"run", []string{"NO_REPORT=1", "RUN_CODE=2"}, 2, "## rehearse: no verdict; it ended with exit code 2, and the job's log says why\n"},
		{"run", []string{base, "DIFF_CODE=2"}, 2, "\n**rehearse diff could not read all of it:**\n\n    # a <b>bad</b> file\n\n"},
		{"diff", []string{base, "DIFF_CODE=1"}, 1, "## the diff\n\n"},
	} {
		code, _, summary := runAction(t, c.command, c.env...)
		assert.Equal(t, c.code, code, c.env)
		assert.Equal(t, c.summary, summary, c.env)
	}
}

func TestTheActionsInputsAreArgumentsAndMeetNoShell(t *testing.T) {
	_, calls, _ := runAction(t, "run", "INPUT_BASE=$(echo a)", "INPUT_PATHS=-my app\r\n", "INPUT_SKIP=a\n\n*\n", "INPUT_RETRIES=1")
	assert.Equal(t, `[diff][--format=markdown][--base=$(echo a)][--skip=a][--skip=*][--][-my app]
[run][--base=$(echo a)][--skip=a][--skip=*][--retries=1][--out=rehearse-out][--][-my app]
`, calls)
}

func TestEachInputOfTheActionReachesAFlagThatExists(t *testing.T) {
	inputs := regexp.MustCompile(`(INPUT_\w+): \$\{\{ inputs\.([\w-]+) }}`).FindAllStringSubmatch(read(t, actionDir+"/action.yml"), -1)
	require.Greater(t, len(inputs), 10)
	for _, input := range inputs {
		variable, flag, command := input[1], "--"+input[2], "run"
		if flag == "--command" || flag == "--paths" || flag == "--out" {
			continue
		}
		if strings.HasPrefix(flag, "--fix") {
			command = "verify"
		}
		_, calls, _ := runAction(t, command, "INPUT_BASE=main", variable+"=x")
		assert.Contains(t, calls, "["+flag+"=x]")
		for call := range strings.Lines(calls) {
			name, _, _ := strings.Cut(call[1:], "]")
			if strings.Contains(call, "["+flag+"=") {
				assert.Contains(t, exits(t, 0, name, "--help"), flag+" ", name)
			}
		}
	}
}
