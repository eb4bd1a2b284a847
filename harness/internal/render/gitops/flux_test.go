package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

func TestAKustomizationIsBuiltAsFluxBuildsIt(t *testing.T) {
	repository(t, files{
		"cluster/all.yaml": documents(
			kustomization("app", "./app", `targetNamespace: shop, namePrefix: prod-, images: [{name: app, newTag: "2"}],
  commonMetadata: {labels: {team: web}},
  patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/replicas, value: 5}'}],
  postBuild: {substitute: {inline: wins}, substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}]}`),
			configMap("flux-system", "vars", "inline: loses, zone: east"),
			manifest("v1", "Secret", "flux-system", "vars", "stringData: {token: hunter2hunter2}"),
		),
		"app/deep/web.yaml": deployment("", "web", "app:1"),
		"app/settings.yaml": documents(
			configMap("", "settings", `all: "${inline} ${zone} ${token} ${unset:=default} ${given} $${kept}"`),
			annotated(configMap("", "script", `text: "${zone}"`), "kustomize.toolkit.fluxcd.io/substitute: disabled"),
		),
	})
	s := loaded(t, "cluster", suite.LoadOptions{AllowTree: true, Set: map[string]string{"given": "by-flag"}})
	text := rendered(t, release(t, s.Plan.Stages[0], "app"))
	for _, want := range []string{
		"name: prod-web", "namespace: shop", "image: app:2", "replicas: 5", "team: web",
		"all: wins east hunter2hunter2 default by-flag ${kept}", "text: ${zone}",
	} {
		assert.Contains(t, text, want)
	}
	assert.True(t, secret.IsKnown("hunter2hunter2"))
}

func TestAHelmReleaseIsRenderedAsFluxRendersIt(t *testing.T) {
	repository(t, chart("charts/app"), files{"cluster/all.yaml": documents(
		helmRelease("shop", "./charts/app", `targetNamespace: prod, values: {b: inline, c: {d: inline}},
  valuesFrom: [{kind: ConfigMap, name: v}, {kind: ConfigMap, name: v, valuesKey: one, targetPath: c.d}, {kind: Secret, name: none, optional: true}],
  postRenderers: [{kustomize: {images: [{name: app, newName: other}], patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/replicas, value: 5}'}]}}]`),
		configMap("shop", "v", `values.yaml: "{a: file, b: file}", one: target`),
	)})
	shop := release(t, loaded(t, "cluster", asItIs).Plan.Stages[0], "shop")
	assert.Equal(t, "prod-shop", shop.Chart.Release)
	assert.Equal(t, "prod", shop.Namespace)
	for _, want := range []string{`{"a":"file","b":"inline","c":{"d":"target"}}`, "image: other:1", "replicas: 5"} {
		assert.Contains(t, rendered(t, shop), want)
	}
}

func TestFluxLeavesCRDsStaleUnlessItIsTold(t *testing.T) {
	for policy, want := range map[string]int{"": 0, "upgrade: {crds: Create}": 1, "upgrade: {crds: CreateReplace}": 2} {
		repository(t, chart("charts/app"), files{
			"charts/app/crds/widgets.yaml": crd("Widget"), "cluster/all.yaml": helmRelease("shop", "charts/app", policy),
		})
		files{"charts/app/crds/gadgets.yaml": crd("Gadget")}.write(t)
		stages := loaded(t, "cluster", sinceHead).Plan.Stages
		assert.Len(t, stages[0].Releases[0].Chart.CRDs, 1, policy)
		assert.Len(t, stages[1].Releases[0].Chart.CRDs, want, policy)
		assert.Len(t, stages[1].Releases[0].Chart.SkippedCRDs, 2-want, policy)
	}
}

func TestASourceThatIsPinnedToATagIsReadThere(t *testing.T) {
	source := manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system",
		"spec: {url: https://git.example.test/fleet, ref: {tag: v1}}")
	repository(t, files{"app/web.yaml": deployment("shop", "web", "app:1"), "cluster/all.yaml": documents(source, kustomization("app", "app", ""))})
	git(t, "tag", "v1")
	commit(t, files{"app/web.yaml": deployment("shop", "web", "app:2")})
	git(t, "tag", "v2")
	replace(t, "cluster/all.yaml", "tag: v1", "tag: v2")
	assert.Equal(t, "upgrade app 1 → 2", loaded(t, "cluster", sinceHead).Plan.Stages[1].Title)

	replace(t, "cluster/all.yaml", "tag: v2", "tag: v3")
	_, err := load(t, "cluster", sinceHead)
	assert.ErrorContains(t, err, "the revision v3, which this clone lacks")
}

func TestABootstrappedClusterDeploysItselfOnce(t *testing.T) {
	controller := manifest("v1", "ServiceAccount", "flux-system", "helm-controller", "")
	repository(t, files{
		"cluster/flux-system/kustomization.yaml": "resources: [sync.yaml, components.yaml]\nlabels: [{pairs: {app.kubernetes.io/part-of: flux}}]",
		"cluster/flux-system/sync.yaml":          kustomization("flux-system", "./cluster", "prune: true"),
		"cluster/flux-system/components.yaml":    controller,
		"cluster/web.yaml":                       deployment("shop", "web", "app:1"),
	})
	assert.Equal(t, []string{"flux-system"}, names(loaded(t, "cluster", asItIs).Plan.Stages[0]))
	replace(t, "cluster/web.yaml", "app:1", "app:2")
	assert.Equal(t, []string{"Deployment web"}, objects(release(t, loaded(t, "cluster", sinceHead).Plan.Stages[1], "flux-system")))
}

func TestFaultsOfAFluxTreeAreNamedWithTheirPlace(t *testing.T) {
	for want, text := range map[string]string{
		"all.yaml:1: Kustomization flux-system/a depends on itself": documents(
			kustomization("a", "app", "dependsOn: [{name: b}]"), kustomization("b", "app", "dependsOn: [{name: a}]")),
		"all.yaml:1: Kustomization flux-system/a: its path absent is not a folder": kustomization("a", "absent", ""),
		"the path ../up leaves the repository":                                     kustomization("a", "../up", ""),
		"crds must be Skip, Create or CreateReplace":                               helmRelease("a", "charts/app", "upgrade: {crds: Always}"),
		"is also declared, differently": documents(
			helmRelease("a", "charts/app", "values: {a: 1}"), helmRelease("a", "charts/app", "values: {a: 2}")),
		"its source, HelmRepository a/charts, is not declared": manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", "a",
			"spec: {chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, name: charts}}}}"),
	} {
		repository(t, chart("charts/app"), files{"app/web.yaml": deployment("shop", "web", "app:1"), "cluster/all.yaml": text})
		_, err := load(t, "cluster", asItIs)
		assert.ErrorContains(t, err, want)
	}
}

func TestAFaultOfAnotherReleaseDoesNotStopAChange(t *testing.T) {
	fleet(t)
	commit(t, files{"cluster/broken.yaml": kustomization("broken", "absent", "")})
	replace(t, "apps/shop.yaml", "tag: 1", "tag: 2")
	s, err := load(t, "cluster", sinceHead)
	require.NoError(t, err)
	assert.Contains(t, said(s), "Kustomization flux-system/broken is left out, and could not be read")
}

func TestChartsComeFromFluxsRepositoriesAndRegistries(t *testing.T) {
	source := func(kind, spec string) string {
		return manifest("source.toolkit.fluxcd.io/v1", kind, "shop", "charts", "spec: "+spec)
	}
	const fromRepository = "chart: {spec: {chart: app, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}"
	for _, c := range [][2]string{
		{source("HelmRepository", "{url: https://charts.example.test/all}"), fromRepository},
		{source("HelmRepository", "{type: oci, url: oci://charts.example.test/all}"), fromRepository},
		{source("OCIRepository", "{url: oci://charts.example.test/all/app, ref: {tag: 1.0.0}}"), "chartRef: {kind: OCIRepository, name: charts}"},
	} {
		repository(t, files{"cluster/all.yaml": documents(c[0], manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", "shop", "spec: {"+c[1]+"}"))})
		replace(t, "cluster/all.yaml", "1.0.0", "2.0.0")
		s := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Mirror: mirror(t)})
		assert.Equal(t, "upgrade shop 1.0.0 → 2.0.0", s.Plan.Stages[1].Title, c[0])
	}
}

func TestAGeneratedArtifactIsMadeFromTheRepository(t *testing.T) {
	repository(t, files{
		"apps/base/kustomization.yaml": "resources: [web.yaml]", "apps/base/web.yaml": deployment("shop", "web", "app:1"),
		"apps/prod/kustomization.yaml": "resources: [../base]",
		"cluster/all.yaml": documents(
			manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system", "all", `spec:
  sources: [{alias: git, kind: GitRepository, name: flux-system}]
  artifacts: [{name: apps, copy: [{from: "@git/apps/**", to: "@artifact/"}]}]`),
			manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", "apps",
				"spec: {path: prod, sourceRef: {kind: ExternalArtifact, name: apps}}"),
		),
	})
	replace(t, "apps/base/web.yaml", "app:1", "app:2")
	stages := loaded(t, "cluster", sinceHead).Plan.Stages
	assert.Equal(t, "upgrade apps 1 → 2", stages[1].Title)
	assert.Equal(t, "HEAD:apps/base/web.yaml:1", stages[0].Releases[0].Objects[0].From.Where())
	assert.Equal(t, "apps/base/web.yaml:1", stages[1].Releases[0].Objects[0].From.Where())
}
