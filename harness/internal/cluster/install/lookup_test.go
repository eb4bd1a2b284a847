package install

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

func TestAReleaseIsRenderedAgainWithTheClustersAnswers(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		const image = "app:{{ dig `data` `tag` `planned` (lookup `v1` `ConfigMap` `default` `settings`) }}"
		planned := b.chart(map[string]string{"templates/app.yaml": workload("Deployment", "app", image)}, func(c *scenario.Component) {
			c.Images = map[string]string{"app": "mine"}
		})
		b.mustInstall(b.manifests("settings", configMap("settings", "tag: real")))
		rendered := b.Rendered(b.step(), planned)
		assert.Equal(t, []string{"mine:real"}, rendered.Images())
		assert.Equal(t, []string{"mine:planned"}, planned.Images(), "the plan is left as it was")
		b.mustInstall(rendered)
		require.Len(t, b.Workloads("app"), 1)
		assert.Equal(t, []string{"mine:real"}, b.Workloads("app")[0].Images)
	})
}
