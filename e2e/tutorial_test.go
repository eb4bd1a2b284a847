//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// A reader does what docs/tutorial.md says, one code block after another:
// it runs a console block, applies a diff, and saves a yaml block under the name in its first line.
type reader struct {
	*testing.T
	dir string
	env []string
	// noCluster makes it validate what the tutorial runs.
	noCluster bool
}

var codeBlock = regexp.MustCompile("(?ms)^```(console|diff|yaml)\n(.*?)^```$")

func followTutorial(t *testing.T, binary string, noCluster bool) reader {
	page, err := os.ReadFile("docs/tutorial.md")
	require.NoError(t, err)
	r := reader{T: t, dir: t.TempDir(), noCluster: noCluster}
	r.env = append(os.Environ(),
		"PATH="+filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"REHEARSE="+inRepository(t, "."), "REHEARSE_CACHE="+t.TempDir(), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.test",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.test",
	)
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; language {
		case "console":
			r.session(text)
		case "diff":
			output, code := r.shell("git apply", text)
			require.Zero(t, code, output)
		case "yaml":
			name, _, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
			require.NoError(t, os.MkdirAll(filepath.Join(r.dir, filepath.Dir(name)), 0o750))
			require.NoError(t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
		}
	}
	return r
}

// shell gives a command's standard output. Progress goes to standard error, and the tutorial leaves it out.
func (r reader) shell(command, input string) (output string, code int) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(interrupted, "sh", "-c", command)
	cmd.Dir, cmd.Env = r.dir, r.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	cmd.Cancel = func() error { return nil } // Ctrl-C reaches rehearse too, which must live to delete its cluster
	_ = cmd.Run()                            // its error is the exit code
	r.Logf("$ %s\n%s%s", command, &stderr, &stdout)
	return stdout.String(), cmd.ProcessState.ExitCode()
}

// session wants each command to exit with 0, unless the tutorial goes on to show its code with echo $?.
func (r reader) session(text string) {
	text, wantCode, shown := strings.Cut(text, "$ echo $?\n")
	entries := strings.Split("\n"+text, "\n$ ")[1:]
	for i, entry := range entries {
		command, wantOutput, _ := strings.Cut(entry, "\n")
		arguments, makesCluster := strings.CutPrefix(command, "rehearse run ")
		if makesCluster && r.noCluster {
			_, code := r.shell("rehearse validate "+arguments, "")
			require.Zero(r, code, command)
			continue
		}
		output, code := r.shell(command, "")
		if shown && i == len(entries)-1 {
			require.Equal(r, strings.TrimSpace(wantCode), fmt.Sprint(code), command)
		} else {
			require.Zero(r, code, command)
		}
		assert.Regexp(r, outputPattern(wantOutput), output, command)
	}
}

// These differ from run to run: durations, counts, dates and quotes from the cluster.
var varies = regexp.MustCompile(`[\d.]+s\b|\d+ (times|healed)|(checked|requests): .*|\d{4}-\d\d-\d\d \d\d:\d\d|\| .*`)

// outputPattern matches the whole output. An ellipsis stands for the rest of a line, or by itself for any lines.
func outputPattern(shown string) string {
	pattern := "^"
	for line := range strings.Lines(strings.TrimRight(shown, "\n")) {
		line = strings.TrimRight(line, "\n")
		if strings.TrimSpace(line) == "…" {
			pattern += `(.*\n)*`
			continue
		}
		pattern += strings.ReplaceAll(regexp.QuoteMeta(varies.ReplaceAllString(line, "…")), "…", ".*") + `\n`
	}
	return pattern + "$"
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	tally.run()
	followTutorial(t, inRepository(t, "bin/rehearse"), false)
}

func TestSuiteFollowsTheTutorialWithNoCluster(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "rehearse")
	output, err := exec.CommandContext(interrupted, "go", "build", "-o", binary, "./harness/cmd/rehearse").CombinedOutput()
	require.NoError(t, err, "%s", output)
	r := followTutorial(t, binary, true)

	var action struct{ Inputs map[string]struct{} }
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Uses string
				With map[string]string
			}
		}
	}
	readYAML(t, ".github/actions/rehearse/action.yml", &action)
	readYAML(t, filepath.Join(r.dir, ".github/workflows/rehearse.yml"), &workflow)
	steps := workflow.Jobs["rehearse"].Steps
	require.NotEmpty(t, steps)
	last := steps[len(steps)-1]
	require.Contains(t, last.Uses, "/.github/actions/rehearse@")
	for input := range last.With {
		assert.Contains(t, action.Inputs, input)
	}
}

func readYAML[T any](t *testing.T, file string, into *T) {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, into))
}
