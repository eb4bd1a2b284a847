package kind

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

func TestEnsureImagePullsOnlyWhatIsMissingAndOnlyIfAllowed(t *testing.T) {
	c, engine := runningCluster(t, `
pull*missing*) fail "manifest unknown";;
pull*) echo id >"$PATH/pulled";;
image*missing*) fail "no such image";;
image*) cat "$PATH/pulled";;`)
	image := kindspec.NodeImage{Ref: "kindest/node:v1.31.0"}
	_, err := c.EnsureImage(t.Context(), image)
	require.ErrorContains(t, err, "pull: never")

	c.Spec.Pull = true
	for range 2 {
		id, err := c.EnsureImage(t.Context(), image)
		require.NoError(t, err)
		assert.Equal(t, "id", id)
	}
	assert.Equal(t, []string{"pull --quiet -- docker.io/kindest/node:v1.31.0"}, engine.calls("pull"))
	_, err = c.EnsureImage(t.Context(), kindspec.NodeImage{Ref: "missing"})
	assert.EqualError(t, err, "pulling the node image missing: manifest unknown")
}

func TestLocalImagesLeavesDigestsToAPull(t *testing.T) {
	c, _ := runningCluster(t, `image*docker.io/library/app*) echo id;;`)
	pinned := "app@sha256:" + strings.Repeat("0", 64)
	local, err := c.LocalImages(t.Context(), []string{"app:dev", "other", pinned})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"app:dev": "id"}, local)
}

func TestLoadImageCopiesEachBuildOnce(t *testing.T) {
	c, engine := runningCluster(t, "")
	for _, id := range []string{"first", "first", "second"} {
		engine.install("docker", `image*) echo `+id+`;; save*) echo layers;;`)
		require.NoError(t, c.LoadImage(t.Context(), "app:dev", id))
	}
	assert.Len(t, engine.calls("save docker.io/library/app:dev"), 2)
	for _, node := range c.Nodes() {
		assert.Len(t, engine.calls("exec --privileged "+node+" ctr"), 2)
	}
	archives, err := os.ReadDir(c.archives)
	require.NoError(t, err)
	assert.Len(t, archives, 1, "the second build replaces the first")
}

func TestAFailedLoadIsNotRemembered(t *testing.T) {
	c, engine := runningCluster(t, `image*) echo id;; save*) echo half; fail "disk full";;`)
	require.EqualError(t, c.LoadImage(t.Context(), "app", "id"), "loading app into the nodes: disk full")
	engine.install("docker", `image*) echo id;; exec*) fail "bad archive";;`)
	require.EqualError(t, c.LoadImage(t.Context(), "app", "id"), "loading app into the nodes: bad archive")
	engine.install("docker", `image*) echo id;;`)
	require.NoError(t, c.LoadImage(t.Context(), "app", "id"))
	assert.Len(t, engine.calls("save"), 2, "only the whole archive is kept")
}
