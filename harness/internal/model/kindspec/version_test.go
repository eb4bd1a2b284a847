package kindspec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResolveImage(t *testing.T) {
	pinnedVersion := tagOf(pinned[31])[1:]
	configured := map[string]string{"1.30": "mirror/node:v1.30.2", "1.32.1": "mine:latest"}
	for _, test := range []struct{ version, image, wantVersion, wantImage string }{
		{"1.31", "", pinnedVersion, pinned[31]},
		{"v" + pinnedVersion, "", pinnedVersion, pinned[31]},
		{"1.31.2", "", "1.31.2", "kindest/node:v1.31.2"},
		{"1.30", "", "1.30.2", "mirror/node:v1.30.2"},
		{"1.32.1", "", "1.32.1", "mine:latest"},
		{"1.31", "own", "1.31", "own"},
		{"", "host:5000/node:v1.33.0-rc.1@sha256:0", "1.33.0", "host:5000/node:v1.33.0-rc.1@sha256:0"},
	} {
		image, err := ResolveImage(test.version, test.image, configured)
		require.NoError(t, err, test)
		assert.Equal(t, test.wantVersion, image.Version.String(), test)
		assert.Equal(t, test.wantImage, image.Ref, test)
	}
}

func TestResolveImageSaysWhatIsWrong(t *testing.T) {
	for version, want := range map[string]string{
		"":       "kubernetes needs a version",
		"latest": `"latest" is not a Kubernetes version`,
		"1.12":   "no node image is pinned for Kubernetes 1.12",
	} {
		_, err := ResolveImage(version, "", nil)
		assert.ErrorContains(t, err, want)
	}
	_, err := ResolveImage("1.31", "", map[string]string{"new": "node"})
	assert.ErrorContains(t, err, `nodeImages in the configuration: "new"`)
}
