//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

const (
	faults = "fixtures/scenarios/faults.yaml"
	// The last lines of progress before step 1, and before its trial drain.
	upgrading = "step 0, dry-run evictions"
	draining  = "step 1, upgrade"
)

func (u user) disturb(args ...string) *running {
	return u.start(append([]string{"run", inRepository(u.T, faults)}, args...)...)
}

// couldNotTell wants exit 3 for a reason, with no regression reported and the evidence in place.
func (r *running) couldNotTell(why string) {
	r.Helper()
	r.ends(3)
	result := r.result()
	assert.Regexp(r, why, strings.Join(result.Errors, "\n"))
	for _, f := range result.Findings {
		assert.NotEqual(r, harness.Status("failing"), f.Status, f.Message)
	}
	assert.Contains(r, r.read("rehearse-out/"+result.Evidence+"/evidence.json"), r.cluster)
}

func (r *running) keptTheStartingStack() {
	assert.Contains(r, r.read("rehearse-out/faults/evidence.json"), `"settled"`)
}

// onControlPlane runs a script, in which signal reaches that node's API server.
func (r *running) onControlPlane(script string) {
	const signal = `signal() { ctr -n k8s.io tasks kill -s "$1" "$(ctr -n k8s.io containers ls -q 'labels."io.kubernetes.container.name"==kube-apiserver')"; }; `
	r.engine("exec", r.cluster+"-control-plane", "sh", "-ec", signal+script)
}

// A terminal sends SIGINT to the whole group, the engine's commands included. A CI system sends SIGTERM to the process.
var signals = map[string]func(pid int) error{
	"SIGINT":  func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
	"SIGTERM": func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
}

func TestFaultSignal(t *testing.T) {
	t.Parallel()
	for name, send := range signals {
		for phase, after := range map[string]string{
			"creating": "creating cluster", "installing": "created cluster", "upgrading": upgrading, "draining": draining,
		} {
			t.Run(name+" while "+phase, func(t *testing.T) {
				r := newUser(t).disturb().until(after)
				require.NoError(t, send(r.cmd.Process.Pid))
				r.couldNotTell("interrupted")
			})
		}
		t.Run(name+" while kubeadm runs", func(t *testing.T) {
			u := newUser(t)
			u.write("k.yaml", "{apiVersion: rehearse/v1, kind: Scenario, name: k, settle: 1s, stack: {kubernetes: {version: 1.30, workers: 0}}, steps: [upgrade: {kubernetes: 1.31}]}")
			r := u.start("run", "k.yaml").until("kubeadm upgrade")
			require.NoError(t, send(r.cmd.Process.Pid))
			r.couldNotTell("interrupted")
		})
		t.Run(name+" while deleting", func(t *testing.T) {
			r := newUser(t).disturb().until(draining)
			// A check follows the last line of progress, so only the node's end shows that the deletion has begun.
			r.engine("wait", r.cluster+"-control-plane")
			require.NoError(t, send(r.cmd.Process.Pid))
			r.until("interrupted").ends(0) // all had been seen
		})
		t.Run(name+" while a download stalls", func(t *testing.T) {
			u, asked := newUser(t), make(chan struct{})
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
				close(asked)
				<-request.Context().Done()
			}))
			t.Cleanup(server.Close)
			u.write("scenario.yaml", strings.Replace(u.read("scenario.yaml"), "[app.yaml]", "["+server.URL+"/app.yaml]", 1))
			r := u.start("run", "scenario.yaml")
			<-asked
			require.NoError(t, send(r.cmd.Process.Pid))
			assert.Equal(t, 3, r.exit())
			assert.Empty(t, r.cluster)
		})
	}
}

func TestFaultKilledThenClean(t *testing.T) {
	r := newUser(t).disturb().until(draining)
	require.NoError(t, r.cmd.Process.Kill())
	r.exit()
	assert.Equal(t, harness.Error, r.result().Verdict)
	r.keptTheStartingStack()
	assert.Contains(t, r.says(0, "clean"), "deleted cluster "+r.cluster)
	assert.Empty(t, r.nodes(r.cluster))
}

func TestFaultNode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ workers, command, node, why string }{
		"the control plane is killed": {"0", "kill", "control-plane", "node control-plane is not running"},
		"a worker is killed":          {"1", "kill", "worker", "node worker is not running"},
		"a node restarts":             {"0", "restart --time=0", "control-plane", "node control-plane (has restarted|is not running)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newUser(t).disturb("--set", "workers="+c.workers).until(upgrading)
			r.engine(append(strings.Fields(c.command), r.cluster+"-"+c.node)...)
			r.couldNotTell(c.why)
			r.keptTheStartingStack()
		})
	}
}

func TestFaultAPIServer(t *testing.T) {
	t.Parallel()
	// Fewer seconds than its liveness probe allows, and more than the step's settle and patience.
	const stopForAWhile = "signal STOP; sleep 30; signal CONT"
	t.Run("stopped, it hides no denial", func(t *testing.T) {
		r := newUser(t).disturb("--set", "to=1.3").until(upgrading)
		r.onControlPlane(stopForAWhile)
		r.ends(1)
		failing(t, r.result(), "denial", "configmaps")
		assert.Contains(t, strings.Join(r.result().Errors, "\n"), "the API server did not answer")
		assert.Contains(t, r.read("rehearse-out/faults/evidence.json"), `"silences"`)
	})
	t.Run("killed, it is no regression", func(t *testing.T) {
		r := newUser(t).disturb().until(upgrading)
		r.onControlPlane("signal KILL")
		r.couldNotTell("API server")
	})
}

func TestFaultAuditLogRemoved(t *testing.T) {
	r := newUser(t).disturb("--set", "to=1.3").until("starting stack: settled")
	r.onControlPlane("rm /var/log/audit/audit.log")
	r.ends(1)
	failing(t, r.result(), "denial", "configmaps")
	assert.Empty(t, r.result().Errors)
}

func TestFaultFullDisk(t *testing.T) {
	u := newUser(t)
	disk := u.path("rehearse-out")
	require.NoError(t, os.Mkdir(disk, 0o700))
	if output, err := exec.CommandContext(interrupted, "mount", "-t", "tmpfs", "-o", "size=4m", "none", disk).CombinedOutput(); err != nil {
		require.Empty(t, os.Getenv("REHEARSE_LAB"), string(output))
		t.Skip("only root on Linux can make a small disk")
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, 0)) })

	r := u.disturb().until(draining)
	require.ErrorIs(t, os.WriteFile(disk+"/filler", make([]byte, 4<<20), 0o600), syscall.ENOSPC)
	r.ends(3)
	assert.Contains(t, r.stdout.String(), "no space left on device")
	assert.Equal(t, harness.Error, r.result().Verdict)
	r.keptTheStartingStack()
	assert.NotEmpty(t, r.read("rehearse-out/faults/events.txt"))
	u.says(3, "run", "scenario.yaml")
}

func TestFaultTwoRunsAtOnce(t *testing.T) {
	u := newUser(t)
	bad := u.disturb("--set", "to=1.3").until("creating cluster")
	good := u.disturb()
	good.ends(0)
	bad.ends(1)
	failing(t, u.result(), "denial", "configmaps")
	assert.Equal(t, harness.Pass, u.resultIn("rehearse-out/concurrent.2").Verdict)
}
