package kind

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const containers = `
ps*helper-of*) echo helper;;
ps*) echo node;;`

func TestDeleteRemovesHelpersAndNodesAfterAnInterrupt(t *testing.T) {
	c, engine := runningCluster(t, containers)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, c.Delete(ctx))
	assert.Equal(t, []string{"rm --force --volumes helper", "rm -f -v node"}, engine.calls("rm"))
	for _, call := range engine.calls("ps") {
		assert.Contains(t, call, "="+c.Name(), "it looks only for its own containers")
	}
	assert.NoDirExists(t, filepath.Dir(c.Kubeconfig()))
}

func TestAFailedDeleteIsTriedTwiceAndLeftForClean(t *testing.T) {
	c, engine := runningCluster(t, `rm*) fail busy;;`+containers)
	require.ErrorContains(t, c.Delete(t.Context()), "busy; try rehearse clean")
	assert.Len(t, engine.calls("rm -f"), 2)

	engine.install("docker", containers)
	deleted, err := Clean(t.Context(), c.Engine(), filepath.Dir(c.dir))
	require.NoError(t, err)
	assert.Equal(t, []string{c.Name()}, deleted)
}

func TestDeleteWaitsForARemovalThatAnInterruptedCommandBegan(t *testing.T) {
	c, engine := runningCluster(t, `"rm -f"*)
	[ -e "$PATH/killed" ] || { : >"$PATH/killed"; fail "" 130; }
	[ -e "$PATH/removing" ] || { : >"$PATH/removing"; fail "removal of container node is already in progress"; };;`+containers)
	require.NoError(t, c.Delete(t.Context()))
	assert.Len(t, engine.calls("rm -f"), 3)
	assert.NoDirExists(t, c.dir)
}

func TestCleanSparesWhatIsInUseOrNotOurs(t *testing.T) {
	engine, state := newFakeEngine(t), filepath.Join(t.TempDir(), "state")
	claimOn := func(identity string) *claim {
		engine.install("docker", "info*) echo "+identity+";;")
		c, err := newClaim(t.Context(), "docker", state)
		require.NoError(t, err)
		t.Cleanup(func() { _ = c.Keep() })
		return c
	}
	engine.install("docker", "")
	deleted, err := Clean(t.Context(), "docker", state)
	require.NoError(t, err)
	assert.Empty(t, deleted)

	elsewhere, inUse, kept := claimOn("other"), claimOn("this"), claimOn("this")
	require.NoError(t, elsewhere.Keep())
	require.NoError(t, kept.Keep())
	stranger := filepath.Join(state, "rehearse-stranger")
	require.NoError(t, os.Mkdir(stranger, 0o700))
	deleted, err = Clean(t.Context(), "docker", state)
	require.NoError(t, err)
	assert.Equal(t, []string{kept.Name()}, deleted)
	for _, dir := range []string{elsewhere.dir, inUse.dir, stranger} {
		assert.DirExists(t, dir)
	}
}
