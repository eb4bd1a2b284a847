//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func unfitFleet(t *testing.T) user {
	requireImages(t, t.Name(), []string{"node-1.31", "example.test/actor:1"})
	return maintainer(t, "fixtures/unfit")
}

func TestPullRequestGetsStandInsOnlyForTheOldRevision(t *testing.T) {
	u := unfitFleet(t)
	u.replace("fleet/shop/shop.yaml", "version: first", "version: second")
	u.sinceBase(0, "run")
	assert.Empty(t, u.result().NotStarted)
	for _, need := range []string{"StorageClass replicated", "rack-7", "accelerator", "Alarm", "/manuals", "password"} {
		assert.Contains(t, fmt.Sprint(u.result().Adapted), need)
	}

	u.replace("fleet/shop/shop.yaml", "key: password", "key: pasword")
	u.replace("fleet/shop/shop.yaml", "topology.kubernetes.io/zone", "topology.kubernetes.io/zome")
	u.sinceBase(1, "run")
	assert.Equal(t, 1, failing(t, u.result(), "unhealthy", "shop/orders").Step)
	assert.Equal(t, 1, failing(t, u.result(), "unhealthy", "shop/web").Step)
}

func TestPullRequestOfAReleaseThatCannotStart(t *testing.T) {
	u := unfitFleet(t)
	u.replace("fleet/cluster/flux.yaml", `tag: "1.0"`, `tag: "1.1"`)
	u.replace("fleet/cluster/flux.yaml", "size: 1Gi", "size: 2Gi")
	assert.Regexp(t, `ERROR .*applied, not started \(vault\)`, u.sinceBase(3, "run"))
	require.Len(t, u.result().NotStarted, 1)
	assert.Contains(t, u.result().NotStarted[0].Why, "absent.test/vault:1.0")
	assert.Len(t, u.result().Errors, 1)

	assert.Regexp(t, `PASS .*applied, not started \(vault\)`, u.sinceBase(0, "run", "--apply-only=vault"))

	u.replace("fleet/cluster/flux.yaml", "tier: gold", "tier: silver")
	u.sinceBase(1, "run", "--apply-only=vault")
	assert.Equal(t, "immutable", failing(t, u.result(), "upgrade-failed", "vault").Cause)
}
