package install

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func TestARollbackIsHelmsOwn(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		version := func(order int, crdVersion string) *source.Release {
			release := b.chart(map[string]string{
				"crds/widget.yaml":      widgetCRD(crdVersion),
				"templates/config.yaml": configMap("app", `drawn: "{{ randAlphaNum 20 }}"`),
				"templates/back.yaml":   hookJob("back-to-"+crdVersion, "post-rollback"),
				"templates/up.yaml":     hookJob("up-to-"+crdVersion, "post-upgrade"),
			}, nil)
			release.Order = order
			return release
		}
		old, next := version(1, "v1"), version(2, "v2")
		b.mustInstall(old)
		drawn := b.data("default", "app")["drawn"]
		b.mustInstall(next)
		require.NotEqual(t, drawn, b.data("default", "app")["drawn"])

		assert.Equal(t, 1, b.mustInstall(old.RolledBackFrom(next)))
		assert.Equal(t, drawn, b.data("default", "app")["drawn"], "the stored manifest, not a new rendering")
		assert.ElementsMatch(t, []string{"up-to-v2", "back-to-v1"}, b.names("jobs"))
		crds, err := b.find(t.Context(), scenario.Target{Kind: "customresourcedefinitions"})
		require.NoError(t, err)
		assert.Equal(t, "v2", object.Maps(crds[0].Object, "spec", "versions")[0]["name"], "crds/ stays")
	})
}

func TestARemovedReleaseIsInstalledAgain(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		old := b.chart(map[string]string{"templates/config.yaml": configMap("app", "")}, nil)
		b.mustInstall(old)
		_, err := b.uninstallApp()
		require.NoError(t, err)
		require.False(t, b.installed["app"].release != nil)
		assert.Equal(t, 1, b.mustInstall(old.RolledBackFrom(nil)))
		assert.True(t, b.installed["app"].release != nil)
	})
}
