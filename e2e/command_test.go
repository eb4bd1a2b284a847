//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

// user has a home of their own, with a first scenario in it.
type user struct {
	*testing.T
	dir string
}

const theirKubeconfig = "# the user's own\n"

func newUser(t *testing.T) user {
	t.Parallel()
	u := user{t, t.TempDir()}
	require.NoError(t, os.WriteFile(u.path("kubeconfig"), []byte(theirKubeconfig), 0o600))
	require.NoError(t, u.rehearse("init").Run())
	t.Cleanup(func() {
		assert.NoError(t, u.rehearse("clean").Run())
		kubeconfig, _ := os.ReadFile(u.path("kubeconfig"))
		assert.Equal(t, theirKubeconfig, string(kubeconfig))
		assert.NoDirExists(t, u.path("helm"))
	})
	return u
}

func (u user) path(name string) string { return filepath.Join(u.dir, name) }

func (u user) rehearse(args ...string) *exec.Cmd {
	binary, err := filepath.Abs("bin/rehearse")
	require.NoError(u, err)
	cmd := exec.CommandContext(context.WithoutCancel(interrupted), binary, args...)
	cmd.Dir = u.dir
	cmd.Env = append(os.Environ(), "REHEARSE_CACHE="+u.path("cache"), "KUBECONFIG="+u.path("kubeconfig"),
		"HELM_CACHE_HOME="+u.path("helm"), "HELM_CONFIG_HOME="+u.path("helm"))
	return cmd
}

func (u user) result() harness.Result {
	data, err := os.ReadFile(u.path("rehearse-out/report.json"))
	require.NoError(u, err)
	assert.NotContains(u, string(data), "null")
	var report harness.Report
	require.NoError(u, json.Unmarshal(data, &report))
	require.Len(u, report.Scenarios, 1)
	return report.Scenarios[0]
}

func (u user) engine(args ...string) string {
	engine := "docker"
	if exec.CommandContext(interrupted, engine, "ps").Run() != nil {
		engine = "podman"
	}
	output, err := exec.CommandContext(context.WithoutCancel(interrupted), engine, args...).Output()
	require.NoError(u, err)
	return strings.TrimSpace(string(output))
}

func (u user) nodes(cluster string) string {
	require.NotEmpty(u, cluster)
	return u.engine("ps", "--all", "--quiet", "--filter", "label=io.x-k8s.kind.cluster="+cluster)
}

var clusterName = regexp.MustCompile(`rehearse-\w{8}`)

// runUntil calls do at the first line of progress that has the text, and gives the cluster's name and the exit code.
func (u user) runUntil(text string, do func(*os.Process), args ...string) (cluster string, code int) {
	cmd := u.rehearse(append([]string{"run", "scenario.yaml"}, args...)...)
	progress, err := cmd.StderrPipe()
	require.NoError(u, err)
	require.NoError(u, cmd.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if u.Log(lines.Text()); cluster == "" {
			cluster = clusterName.FindString(lines.Text())
		}
		if do != nil && cluster != "" && strings.Contains(lines.Text(), text) {
			do(cmd.Process)
			do = nil
		}
	}
	_ = cmd.Wait() // its error is the exit code
	require.Nil(u, do, "the run never said %q", text)
	return cluster, cmd.ProcessState.ExitCode()
}

func TestInterruptDeletesTheCluster(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]struct {
		progress string
		signal   os.Signal
	}{
		"while kind creates it": {"creating cluster", syscall.SIGINT},
		"during a drain":        {"starting stack: settled", syscall.SIGTERM},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			cluster, code := u.runUntil(at.progress, func(p *os.Process) { require.NoError(t, p.Signal(at.signal)) })
			assert.Equal(t, 3, code)
			assert.Empty(t, u.nodes(cluster))
			assert.Contains(t, strings.Join(u.result().Errors, "\n"), "interrupted")
			assert.FileExists(t, u.path("rehearse-out/first/evidence.json"))
		})
	}
}

func TestKeepThenClean(t *testing.T) {
	u := newUser(t)
	foreign := u.engine("create", "--label", "io.x-k8s.kind.cluster=rehearse-notours1", "rehearse.test/widget:1")
	defer u.engine("rm", foreign)

	cluster, code := u.runUntil("created cluster", func(*os.Process) {
		output, err := u.rehearse("clean").Output()
		require.NoError(t, err)
		assert.Contains(t, string(output), "nothing to delete", "a cluster in use is no leftover")
	}, "--keep", "--set", "minAvailable=2")
	assert.Equal(t, 1, code)
	failing(t, u.result(), "undrainable", "default/app")
	assert.NotEmpty(t, u.nodes(cluster))

	require.NoError(t, u.rehearse("clean").Run())
	assert.Empty(t, u.nodes(cluster))
	assert.NotEmpty(t, u.nodes("rehearse-notours1"))
}
