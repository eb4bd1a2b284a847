package kind

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const nodeImage = `
image*) echo id;;
run*"cat /kind/version") echo v1.31.4;;`

func TestStageTakesAReleaseOutOfItsImageOnce(t *testing.T) {
	c, engine := runningCluster(t, nodeImage)
	for range 2 {
		staged, err := c.Stage(t.Context(), kindspec.NodeImage{Version: kindspec.Version{Minor: 31, Patch: kindspec.AnyPatch}, Ref: "node"})
		require.NoError(t, err)
		assert.Equal(t, Staged{"v1.31.4"}, staged)
	}
	assert.Len(t, engine.calls("run --rm --network=none"), 4, "the version, the binaries, and each role's images")
	onCP, onWorker := engine.calls("exec --privileged cp"), engine.calls("exec --privileged worker")
	require.Len(t, onCP, 4)
	require.Len(t, onWorker, 4)
	assert.Contains(t, onWorker[0], "/kind/releases/v1.31.4")
	archive := func(call string) string {
		_, name, mounted := strings.Cut(call, archiveMount)
		require.True(t, mounted, call)
		return name
	}
	assert.Equal(t, archive(onCP[0]), archive(onWorker[0]))
	assert.NotEqual(t, archive(onCP[1]), archive(onWorker[1]))
}

func TestStageRefusesAnImageOfAnotherVersion(t *testing.T) {
	c, engine := runningCluster(t, nodeImage)
	_, err := c.Stage(t.Context(), kindspec.NodeImage{Version: kindspec.Version{Minor: 32, Patch: kindspec.AnyPatch}, Ref: "node"})
	require.EqualError(t, err, "taking Kubernetes 1.32 from node: it holds Kubernetes v1.31.4")
	assert.Empty(t, engine.calls("exec"))
}

func TestKubeadmAppliesOnTheFirstControlPlaneOnly(t *testing.T) {
	c, engine := runningCluster(t, "")
	upgrade := func(node string) string {
		require.NoError(t, c.Kubeadm(t.Context(), node, Staged{"v1.31.4"}, io.Discard))
		calls := engine.calls("exec --privileged " + node)
		return calls[len(calls)-1]
	}
	assert.Contains(t, upgrade("cp"), "/v1.31.4 apply v1.31.4 --yes")
	assert.Contains(t, upgrade("cp"), failFast)
	assert.Contains(t, upgrade("worker"), "/v1.31.4 node ")

	c.controlPlanes = []string{"cp", "cp2"}
	assert.NotContains(t, upgrade("cp"), failFast, "the other API servers still have an etcd")
	assert.Contains(t, upgrade("cp2"), "/v1.31.4 node ")
}

func TestEachUpgradeOnCgroupV1LetsTheNewKubeletStart(t *testing.T) {
	for _, test := range []struct {
		cgroups, to string
		patched     bool
	}{{"1", "v1.30.13", false}, {"1", "v1.31.4", true}, {"1", "v1.35.0", true}, {"2", "v1.35.0", false}} {
		t.Run("v"+test.cgroups+" to "+test.to, func(t *testing.T) {
			c, engine := plannedCluster(t, scenario.Kubernetes{}, 30, "info*) echo "+test.cgroups+";;")
			_, err := c.kindConfig(t.Context())
			require.NoError(t, err)
			c.controlPlanes = []string{"cp"}
			for _, node := range []string{"cp", "worker"} {
				require.NoError(t, c.Kubeadm(t.Context(), node, Staged{test.to}, io.Discard))
				call := engine.calls("exec --privileged " + node)[0]
				assert.Equal(t, test.patched, strings.Contains(call, "failCgroupV1: false"))
				assert.Equal(t, test.patched, strings.HasSuffix(call, "--patches="+patchesDir))
			}
		})
	}
}

func TestACommandThatSucceedsLeavesOnlyItsOwnOutput(t *testing.T) {
	c, _ := runningCluster(t, onNode("echo upgraded; echo warning >&2"))
	var log strings.Builder
	require.NoError(t, c.Kubeadm(t.Context(), "cp", Staged{}, &log))
	assert.Equal(t, "upgraded\n", log.String())
}

func TestAPIServerVersionAsksOnTheNode(t *testing.T) {
	c, _ := runningCluster(t, `
"exec --privileged cp kubectl"*) echo '{"gitVersion": "v1.31.4"}';;
exec*) fail "connection refused";;`)
	version, err := c.APIServerVersion(t.Context(), "cp")
	require.NoError(t, err)
	assert.Equal(t, "v1.31.4", version)
	_, err = c.APIServerVersion(t.Context(), "worker")
	assert.EqualError(t, err, "connection refused")
}

func TestFollowAuditCopiesUntilTheNodeEnds(t *testing.T) {
	c, _ := runningCluster(t, `"exec --privileged --interactive cp bash"*audit.log) echo event; exit 137;;`)
	var log strings.Builder
	require.EqualError(t, c.FollowAudit(t.Context(), "cp", &log), "docker exec: exit status 137")
	assert.Equal(t, "event\n", log.String())
}
