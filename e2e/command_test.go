//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeepThenClean(t *testing.T) {
	u := newUser(t)
	foreign := u.engine("create", "--label", "io.x-k8s.kind.cluster=rehearse-notours1", "rehearse.test/widget:1")
	defer u.engine("rm", foreign)

	r := u.start("run", "scenario.yaml", "--keep", "--set", "minAvailable=2").until("created cluster")
	assert.Contains(t, u.says(0, "clean"), "nothing to delete", "a cluster in use is no leftover")
	assert.Equal(t, 1, r.exit())
	failing(t, u.result(), "undrainable", "default/app")
	assert.NotEmpty(t, u.nodes(r.cluster))

	require.NoError(t, u.rehearse("clean").Run())
	assert.Empty(t, u.nodes(r.cluster))
	assert.NotEmpty(t, u.nodes("rehearse-notours1"))
}
