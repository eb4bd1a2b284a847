package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnApplicationsChartIsRenderedAndApplied(t *testing.T) {
	repository(t, chart("charts/app"), files{
		"charts/app/crds/widgets.yaml":   crd("Widget"),
		"charts/app/templates/test.yaml": annotated(configMap("", "test", ""), "helm.sh/hook: test"),
		"values/shop.yaml":               "{a: file, b: file, c: file}",
		"cluster/shop.yaml": application("shop", `sources: [
  {`+ownURL+`, path: charts/app, helm: {releaseName: web, valueFiles: [$values/values/shop.yaml], valuesObject: {b: object, c: object},
    parameters: [{name: c, value: "x,y"}]}},
  {`+ownURL+`, ref: values}]`),
	})
	replace(t, "values/shop.yaml", "a: file", "a: changed")
	shop := release(t, loaded(t, "cluster", sinceHead).Plan.Stages[1], "shop")
	assert.Nil(t, shop.Chart, "Helm does not install it")
	assert.ElementsMatch(t, []string{"CustomResourceDefinition widgets.example.test", "ConfigMap web", "Deployment web"}, objects(shop))
	assert.Contains(t, rendered(t, shop), `{"a":"changed","b":"object","c":"x,y"}`)
}

func TestAnAppOfAppsKeepsItsWaves(t *testing.T) {
	wave := func(n, text string) string { return annotated(text, `argocd.argoproj.io/sync-wave: "`+n+`"`) }
	repository(t, files{
		"root.yaml":       application("root", "source: {"+ownURL+", path: apps}"),
		"apps/Chart.yaml": "{apiVersion: v2, name: apps, version: 1.0.0}",
		"apps/templates/all.yaml": documents(
			wave("2", application("a-web", "source: {"+ownURL+", path: web, kustomize: {images: ['app:{{ .Values.tag }}']}}")),
			wave("-1", application("z-db", "source: {"+ownURL+", path: db, directory: {recurse: true, exclude: 'old/*'}}")),
			wave("3", application("later", "source: {"+ownURL+", path: later}")),
		),
		"apps/values.yaml":       "tag: 1",
		"web/kustomization.yaml": "resources: [web.yaml]", "web/web.yaml": deployment("", "web", "app:0"),
		"db/deep/db.yaml": deployment("", "db", "db:1"), "db/old/db.yaml": deployment("", "old", "db:0"),
		"later/all.yaml": configMap("", "later", ""),
	})
	replace(t, "apps/values.yaml", "1", "2")
	stages := loaded(t, "root.yaml", sinceHead).Plan.Stages
	assert.Subset(t, []string{"root", "z-db", "a-web"}, names(stages[0]))
	assert.Equal(t, []string{"z-db", "a-web"}, names(stages[0])[len(stages[0].Releases)-2:])
	assert.Equal(t, []string{"Deployment db"}, objects(release(t, stages[0], "z-db")))
	assert.Equal(t, []string{"app:2"}, release(t, stages[1], "a-web").Images())
}

func TestApplicationsForTwoClustersAreNotInstalledOverEachOther(t *testing.T) {
	to := func(cluster string) string {
		return manifest("argoproj.io/v1alpha1", "Application", "argocd", cluster,
			"spec: {destination: {name: "+cluster+", namespace: shop}, source: {"+ownURL+", path: web}}")
	}
	repository(t, files{"apps/all.yaml": documents(to("prod"), to("test")), "web/web.yaml": deployment("", "web", "app:1")})
	replace(t, "web/web.yaml", "app:1", "app:2")
	_, err := load(t, "apps", sinceHead)
	assert.ErrorContains(t, err, "install the same objects in different clusters; choose one with --only test")
	assert.Equal(t, []string{"prod"}, names(loaded(t, "apps", sinceHead, "prod").Plan.Stages[1]))
}
