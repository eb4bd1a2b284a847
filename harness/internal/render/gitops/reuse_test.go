package gitops_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABuildIsReusedOnlyIfNothingThatItReadsChanges(t *testing.T) {
	repository(t, files{
		"cluster/all.yaml":        kustomization("shop", "shop", "prune: true"),
		"shop/kustomization.yaml": "resources: [../link]",
		"one/kustomization.yaml":  "resources: [web.yaml]", "one/web.yaml": deployment("shop", "web", "app:1"),
		"two/kustomization.yaml": "resources: [web.yaml]", "two/web.yaml": deployment("shop", "web", "app:2"),
	})
	require.NoError(t, os.Symlink("one", "link"))
	commit(t)
	replace(t, "cluster/all.yaml", "prune: true", "prune: true, commonMetadata: {labels: {a: b}}")
	assert.Equal(t, "one/web.yaml", loaded(t, "cluster", sinceHead).Plan.Stages[1].Releases[0].Objects[0].From.File)

	files{"one/kustomization.yml": "resources: []"}.write(t)
	_, err := load(t, "cluster", sinceHead)
	require.ErrorContains(t, err, "multiple kustomization files")

	files{"one/kustomization.yml": ""}.write(t)
	require.NoError(t, os.Remove("link"))
	require.NoError(t, os.Symlink("two", "link"))
	assert.Contains(t, rendered(t, loaded(t, "cluster", sinceHead).Plan.Stages[1].Releases[0]), "app:2")
}
