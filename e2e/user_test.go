//go:build e2e

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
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
	dir, binary string
}

const theirKubeconfig = "# the user's own\n"

func newUser(t *testing.T) user {
	t.Parallel()
	require.NoError(t, interrupted.Err())
	tally.run()
	u := user{t, t.TempDir(), inRepository(t, "bin/rehearse")}
	u.write("kubeconfig", theirKubeconfig)
	require.NoError(t, u.rehearse("init").Run())
	t.Cleanup(func() {
		assert.NoError(t, u.rehearse("clean").Run())
		assert.Equal(t, theirKubeconfig, u.read("kubeconfig"))
		assert.NoDirExists(t, u.path("helm"))
	})
	return u
}

func (u user) path(name string) string { return filepath.Join(u.dir, name) }

func (u user) read(name string) string {
	data, err := os.ReadFile(u.path(name))
	require.NoError(u, err)
	return string(data)
}

func (u user) write(name, text string) {
	require.NoError(u, os.WriteFile(u.path(name), []byte(text), 0o600))
}

// in is the same user in a subtest.
func (u user) in(t *testing.T) user {
	u.T = t
	return u
}

func inRepository(t *testing.T, path string) string {
	absolute, err := filepath.Abs(path)
	require.NoError(t, err)
	return absolute
}

func (u user) rehearse(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.WithoutCancel(interrupted), u.binary, args...)
	cmd.Dir = u.dir
	cmd.Env = append(os.Environ(), "REHEARSE_CACHE="+u.path("cache"), "KUBECONFIG="+u.path("kubeconfig"),
		"HELM_CACHE_HOME="+u.path("helm"), "HELM_CONFIG_HOME="+u.path("helm"))
	return cmd
}

// says runs the command, wants an exit code, and gives its standard output.
func (u user) says(code int, args ...string) string {
	u.Helper()
	var stdout, stderr strings.Builder
	cmd := u.rehearse(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // its error is the exit code
	u.Logf("rehearse %s\n%s%s", strings.Join(args, " "), &stderr, &stdout)
	require.Equal(u, code, cmd.ProcessState.ExitCode())
	return stdout.String()
}

func (u user) result() harness.Result { return u.resultIn("rehearse-out") }

func (u user) resultIn(dir string) harness.Result {
	data := u.read(filepath.Join(dir, "report.json"))
	assert.NotContains(u, data, ": null")
	var report harness.Report
	require.NoError(u, json.Unmarshal([]byte(data), &report))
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

// running is the command under way, in a process group of its own, as at a terminal.
type running struct {
	user
	cmd      *exec.Cmd
	input    io.WriteCloser
	progress *bufio.Scanner
	stdout   strings.Builder
	// cluster is the last that it has named.
	cluster string
}

func (u user) start(args ...string) *running {
	r := &running{user: u, cmd: u.rehearse(args...)}
	r.cmd.Stdout, r.cmd.SysProcAttr = &r.stdout, &syscall.SysProcAttr{Setpgid: true}
	progress, err := r.cmd.StderrPipe()
	require.NoError(u, err)
	r.progress = bufio.NewScanner(progress)
	r.input, err = r.cmd.StdinPipe()
	require.NoError(u, err)
	require.NoError(u, r.cmd.Start())
	stop := context.AfterFunc(interrupted, func() { _ = r.cmd.Process.Signal(os.Interrupt) })
	u.Cleanup(func() {
		stop()
		if r.cmd.ProcessState == nil {
			// Not a second SIGINT, which would cut its clean-up short. It may have ended.
			_ = r.cmd.Process.Signal(syscall.SIGTERM)
			r.exit()
		}
	})
	return r
}

func (r *running) next() bool {
	more := r.progress.Scan()
	if more {
		r.Log(r.progress.Text())
		r.cluster = cmp.Or(clusterName.FindString(r.progress.Text()), r.cluster)
	}
	return more
}

// until reads the progress up to a line that has the text.
func (r *running) until(text string) *running {
	r.Helper()
	for r.next() {
		if strings.Contains(r.progress.Text(), text) {
			return r
		}
	}
	require.FailNow(r, "the run never said "+text, "exit %d", r.exit())
	return nil
}

func (r *running) exit() int {
	for more := true; more; {
		more = r.next()
	}
	_ = r.cmd.Wait() // its error is the exit code
	r.Log(&r.stdout)
	return r.cmd.ProcessState.ExitCode()
}

// ends wants an exit code, and no cluster left.
func (r *running) ends(code int) {
	r.Helper()
	assert.Equal(r, code, r.exit())
	assert.Empty(r, r.nodes(r.cluster))
}
