//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The shop starts only with stand-ins, and the vault never does. They share each cluster.
func TestPullRequestOfAFleetThatNeedsWhatKindLacks(t *testing.T) {
	requireImages(t, t.Name(), []string{"node-1.31", "example.test/actor:1"})
	healthy := func(t *testing.T) user {
		u := maintainer(t, "fixtures/unfit")
		u.replace("fleet/shop/shop.yaml", "version: first", "version: second")
		u.replace("fleet/cluster/flux.yaml", `tag: "1.0"`, `tag: "1.1"`)
		u.replace("fleet/cluster/flux.yaml", "size: 1Gi", "size: 2Gi")
		return u
	}
	t.Run("accepted", func(t *testing.T) {
		u := healthy(t)
		assert.Regexp(t, `PASS .*applied, not started \(vault\)`, u.sinceBase(0, "run", "--apply-only=vault"))
		for _, need := range []string{"StorageClass replicated", "rack-7", "accelerator", "Alarm", "/manuals", "password"} {
			assert.Contains(t, fmt.Sprint(u.result().Adapted), need)
		}
	})
	t.Run("found out", func(t *testing.T) {
		u := healthy(t)
		assert.Regexp(t, `ERROR .*applied, not started \(vault\)`, u.sinceBase(3, "run", "--only=vault"))
		require.Len(t, u.result().Errors, 1)
		assert.Contains(t, u.result().Errors[0], "absent.test/vault:1.0")
	})
	t.Run("broken", func(t *testing.T) {
		u := healthy(t)
		u.replace("fleet/shop/shop.yaml", "key: password", "key: pasword")
		u.replace("fleet/shop/shop.yaml", "topology.kubernetes.io/zone", "topology.kubernetes.io/zome")
		u.replace("fleet/cluster/flux.yaml", "tier: gold", "tier: silver")
		u.sinceBase(1, "run", "--apply-only=vault")
		assert.Equal(t, 1, failing(t, u.result(), "unhealthy", "shop/orders").Step)
		assert.Equal(t, 1, failing(t, u.result(), "unhealthy", "shop/web").Step)
		assert.Equal(t, 1, failing(t, u.result(), "upgrade-failed", "vault").Step)
	})
}
