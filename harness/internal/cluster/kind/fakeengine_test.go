package kind

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// fakeEngine is a folder that takes the place of PATH, so that no test can reach a real engine.
type fakeEngine struct {
	t   *testing.T
	dir string
}

func newFakeEngine(t *testing.T) fakeEngine {
	e := fakeEngine{t, t.TempDir()}
	for _, tool := range []string{"sh", "cat", "tail"} {
		path, err := exec.LookPath(tool)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(e.dir, tool)))
	}
	t.Setenv("PATH", e.dir)
	t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "")
	return e
}

// install writes an engine's command. cases are the arms of a shell case on its arguments. Any other call succeeds.
func (e fakeEngine) install(name, cases string) {
	script := `#!/bin/sh
fail() { echo "$1" >&2; exit "${2:-1}"; }
printf '%s\0' "$*" >>"$PATH/calls"
case "$*" in
` + cases + "\nesac\n"
	require.NoError(e.t, os.WriteFile(filepath.Join(e.dir, name), []byte(script), 0o700))
}

// calls gives the arguments of each call so far that starts with prefix.
func (e fakeEngine) calls(prefix string) (calls []string) {
	data, err := os.ReadFile(filepath.Join(e.dir, "calls"))
	require.NoError(e.t, err)
	for call := range strings.SplitSeq(strings.TrimSuffix(string(data), "\x00"), "\x00") {
		if strings.HasPrefix(call, prefix) {
			calls = append(calls, call)
		}
	}
	return calls
}

// runningCluster has the nodes cp and worker, on a docker that answers with cases.
func runningCluster(t *testing.T, cases string) (*Cluster, fakeEngine) {
	engine := newFakeEngine(t)
	engine.install("docker", cases)
	c, err := New(t.Context(), "docker", t.TempDir(), t.TempDir(), kindspec.Spec{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Keep() })
	c.controlPlanes, c.workers = []string{"cp"}, []string{"worker"}
	return c, engine
}
