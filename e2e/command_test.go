//go:build e2e

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
