package gitops_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/repo/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

// mirror has the chart app, in versions 1.0.0 and 2.0.0, at charts.example.test/all.
func mirror(t *testing.T) string {
	root, source := t.TempDir(), filepath.Join(t.TempDir(), "app")
	dir := filepath.Join(root, "charts.example.test", "all")
	chart(source).write(t)
	files{source + "/crds/widgets.yaml": crd("Widget")}.write(t)
	packed, err := loader.LoadDir(source)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for _, packed.Metadata.Version = range []string{"1.0.0", "2.0.0"} {
		_, err := chartutil.Save(packed, dir)
		require.NoError(t, err)
	}
	index, err := repo.IndexDirectory(dir, "")
	require.NoError(t, err)
	require.NoError(t, index.WriteFile(filepath.Join(dir, "index.yaml"), 0o600))
	return root
}

func TestAKustomizationsHelmChartsAreRendered(t *testing.T) {
	repository(t, files{
		"deploy/values.yaml": "{tag: 1, a: file}",
		"deploy/kustomization.yaml": `namespace: shop
helmCharts: [{name: app, repo: https://charts.example.test/all, version: 1.0.0, releaseName: web, valuesFile: values.yaml, valuesInline: {b: inline}}]
replicas: [{name: web, count: 5}]`,
	})
	replace(t, "deploy/values.yaml", "tag: 1", "tag: 2")
	options := suite.LoadOptions{Base: "HEAD", Mirror: mirror(t)}
	next := loaded(t, "deploy", options).Plan.Stages[1].Releases[0]
	assert.ElementsMatch(t, []string{"ConfigMap web", "Deployment web"}, objects(next), "crds/ needs includeCRDs")
	for _, want := range []string{`{"a":"file","b":"inline"}`, "image: app:2", "replicas: 5", "namespace: shop"} {
		assert.Contains(t, rendered(t, next), want)
	}
	assert.NoDirExists(t, "deploy/charts")

	options.Base = ""
	asManifests := loaded(t, scenarioFile(t, "web: {manifests: [deploy]}", ""), options)
	assert.Equal(t, rendered(t, next), rendered(t, asManifests.Plan.Stages[0].Releases[0]))
}

func TestAnUmbrellaChartFollowsItsDependencies(t *testing.T) {
	repository(t, chart("local"), files{"shop/Chart.yaml": `apiVersion: v2
name: shop
version: 0.1.0
dependencies:
  - {name: local, version: 1.0.0, repository: "file://../local"}`})
	assert.True(t, loaded(t, "shop", sinceHead).NoChange())
	replace(t, "local/values.yaml", "1", "2")
	assert.Equal(t, "upgrade shop 1 → 2", loaded(t, "shop", sinceHead).Plan.Stages[1].Title)
}

func TestAChartThatDrawsAtRandomIsNoChange(t *testing.T) {
	repository(t, chart("app"), files{"app/templates/random.yaml": configMap("", "random", "a: {{ randAlpha 20 }} ")})
	assert.True(t, loaded(t, "app", sinceHead).NoChange())
	files{"deploy/kustomization.yaml": "{helmGlobals: {chartHome: ..}, helmCharts: [{name: app, releaseName: web}]}"}.write(t)
	commit(t)
	assert.True(t, loaded(t, "deploy", sinceHead).NoChange())
}

func TestAChartThatCannotBeDownloadedIsNoPass(t *testing.T) {
	repository(t, files{"shop.yaml": application("shop", "source: {repoURL: https://absent.example.test, chart: app, targetRevision: 1.0.0}")})
	replace(t, "shop.yaml", "1.0.0", "2.0.0")
	s := loaded(t, ".", suite.LoadOptions{Base: "HEAD", AllowMissing: true})
	assert.ErrorContains(t, s.Plan.Unreachable, "absent.example.test")
	assert.False(t, s.NoChange())
}
