package kind

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func podmanCluster(t *testing.T, cases string) (*Cluster, fakeEngine) {
	c, engine := runningCluster(t, "")
	engine.install("podman", cases+`
image*) fail "Error: $6: image not known" 125;;`)
	c.engine = "podman"
	return c, engine
}

func TestAPodmanBuildWinsOverThePublishedImage(t *testing.T) {
	c, _ := podmanCluster(t, `
image*" localhost/app:dev" | image*" localhost/team/app:latest" | image*" localhost/library/db:1") echo built;;
image*" docker.io/"* | image*" quay.io/team/app:latest") echo pulled;;`)
	want := map[string]string{
		"app:dev":                   "built",
		"docker.io/library/app:dev": "built",
		"localhost/app:dev":         "built",
		"team/app":                  "built",
		"docker.io/team/app":        "built",
		"db:1":                      "built",
		"app:1":                     "pulled",
		"quay.io/team/app":          "pulled",
	}
	images := []string{"quay.io/team/absent", "Not An Image"}
	for image := range want {
		images = append(images, image)
	}
	local, err := c.LocalImages(t.Context(), images)
	require.NoError(t, err)
	assert.Equal(t, want, local)
}

func TestAPodmanBuildTakesThePodsNameInTheNodes(t *testing.T) {
	c, engine := podmanCluster(t, `image*" localhost/app:dev") echo built;;`)
	require.NoError(t, c.LoadImage(t.Context(), "app:dev", "built"))
	assert.Equal(t, []string{"save localhost/app:dev"}, engine.calls("save"))
	for _, node := range c.Nodes() {
		calls := engine.calls("exec --privileged " + node)
		require.Len(t, calls, 2)
		assert.Contains(t, calls[1], "images tag --force localhost/app:dev docker.io/library/app:dev")
	}
}

func TestAnEngineThatFailsIsNotTakenToLackTheImage(t *testing.T) {
	c, _ := runningCluster(t, `image*) fail "Cannot connect to the Docker daemon";;`)
	_, err := c.LocalImages(t.Context(), []string{"app:dev"})
	assert.EqualError(t, err, "asking docker whether it has app:dev: Cannot connect to the Docker daemon")
}
