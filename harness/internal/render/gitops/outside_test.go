package gitops_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oneApp has the folder base/shop, which the overlay prod takes in.
func oneApp(t *testing.T, more files) {
	repository(t, chart("charts/app"), files{
		"prod/kustomization.yaml":      "resources: [../base/shop]",
		"base/shop/kustomization.yaml": "resources: [all.yaml]",
		"base/shop/all.yaml":           deployment("", "web", "app:${TAG}"),
	}, more)
}

func TestWhatActsOnThePathFromOutsideIsNamedAndAChangeOfItIsRefused(t *testing.T) {
	flux := func(fields string) string { return kustomization("apps", "./prod", fields) }
	for want, outside := range map[string]string{
		"each ${VARIABLE} stays as written": flux("postBuild: {substitute: {TAG: one}}"),
		"go without its targetNamespace":    flux("targetNamespace: one"),
		"go without its patches":            kustomization("apps", "./base", "patches: [{patch: one}]"),
		"ConfigMap flux-system/vars is needed": documents(
			flux("postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"), configMap("flux-system", "vars", "TAG: one")),
		"go without its kustomize options": application("shop", "source: {"+ownURL+", path: prod, kustomize: {images: ['app:one']}}"),
	} {
		t.Run(want, func(t *testing.T) {
			oneApp(t, files{"cluster/all.yaml": outside})
			s := loaded(t, "base/shop", sinceHead)
			assert.Contains(t, said(s), want)
			assert.Contains(t, said(s), "give the folder of the whole cluster")
			replace(t, "cluster/all.yaml", "one", "two")
			refusedUntilSkipped(t, "base/shop", want)
		})
	}
}

func TestValuesThatAreGeneratedOutsideThePathAreWatched(t *testing.T) {
	oneApp(t, files{
		"cluster/all.yaml":        kustomization("apps", "./prod", ""),
		"base/shop/all.yaml":      helmRelease("shop", "charts/app", "valuesFrom: [{kind: ConfigMap, name: settings}]"),
		"prod/kustomization.yaml": "resources: [../base/shop]\nconfigMapGenerator: [{name: settings, files: [values.yaml]}]",
		"prod/values.yaml":        "tag: one",
	})
	replace(t, "prod/values.yaml", "one", "two")
	refusedUntilSkipped(t, "base/shop", "ConfigMap shop/settings is needed, and is not under this path")
}

func TestWhatDoesNotActOnThePathIsNotNamed(t *testing.T) {
	oneApp(t, files{
		"base/shop/all.yaml": deployment("shop", "web", "app:1"),
		"other/it.yaml":      configMap("", "it", "a: b"),
		"cluster/all.yaml":   kustomization("apps", "./prod", "targetNamespace: shop, postBuild: {substitute: {TAG: one}}"),
		"staging/all.yaml":   kustomization("other", "./other", "targetNamespace: one"),
	})
	replace(t, "cluster/all.yaml", "one", "two")
	replace(t, "staging/all.yaml", "one", "two")
	assert.NotContains(t, said(loaded(t, "base/shop", sinceHead)), "not read")
	assert.NotContains(t, said(loaded(t, "cluster", sinceHead)), "not read")
}

func TestAnUnchangedKustomizationAboveThePathRefusesNothing(t *testing.T) {
	oneApp(t, files{
		"base/shop/all.yaml": deployment("shop", "web", "app:1"),
		"cluster/all.yaml":   kustomization("apps", "./base", "postBuild: {substitute: {TAG: one}}"),
	})
	replace(t, "base/shop/all.yaml", "app:1", "app:${TAG}")
	assert.Contains(t, said(loaded(t, "base/shop", sinceHead)), "stays as written")
	commit(t)

	require.NoError(t, os.Rename("base/shop", "base/store"))
	assert.False(t, loaded(t, "base/shop", sinceHead).NoChange())
	assert.Contains(t, said(loaded(t, "base/store", sinceHead)), "it was renamed from base/shop")
}
