package gitops_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

func TestAnUndefinedVariableFailsOnlyIfFluxWouldSurelyRefuseIt(t *testing.T) {
	const failing = "failing undefined-variable Kustomization flux-system/apps"
	lenient := strings.Replace(deployment("flux-system", "kustomize-controller", "flux"), "name: main,",
		"name: main, args: [--feature-gates=StrictPostBuildSubstitutions=false],", 1)
	lenient = strings.Replace(lenient, "metadata: {", "metadata: {labels: {app.kubernetes.io/part-of: flux}, ", 1)
	for name, c := range map[string]struct {
		postBuild, old, beside string
		options                suite.LoadOptions
		want                   []string
	}{
		"new":                    {want: []string{failing}},
		"the old side has it":    {old: "${ZONE}"},
		"a source is not known":  {postBuild: "substituteFrom: [{kind: Secret, name: more, optional: true}]"},
		"the user turns it off":  {options: suite.LoadOptions{NoStrictVariables: true}},
		"the user gives it":      {options: suite.LoadOptions{Set: map[string]string{"ZONE": "a"}}},
		"the tree turns it off":  {beside: lenient},
		"its release is skipped": {options: suite.LoadOptions{Skip: []string{"apps"}}},
	} {
		t.Run(name, func(t *testing.T) {
			apps := kustomization("apps", "./apps", "postBuild: {substitute: {REGION: north}, "+c.postBuild+"}")
			repository(t, files{"cluster/all.yaml": documents(apps, c.beside), "apps/a.yaml": configMap("shop", "a", `a: "old`+c.old+`"`)})
			files{"apps/a.yaml": configMap("shop", "a", `a: "new${ZONE}"`)}.write(t)
			c.options.Base = "HEAD"
			assert.Equal(t, c.want, risksOf(loaded(t, "cluster", c.options)))
		})
	}
}

func TestAChartThatKeepsItsVersionIsNotDeployed(t *testing.T) {
	repository(t, chart("app"), files{"cluster/shop.yaml": helmRelease("shop", "app", "values: {a: one}")})
	replace(t, "app/values.yaml", "tag: 1", "tag: 2")
	assert.Equal(t, []string{"warning not-deployed HelmRelease shop/shop"}, risksOf(loaded(t, "cluster", sinceHead)))

	replace(t, "cluster/shop.yaml", "one", "two")
	_, err := load(t, "cluster", sinceHead)
	require.ErrorContains(t, err, "Flux gives the new values to the old chart")

	replace(t, "app/Chart.yaml", "1.0.0", "1.0.1")
	assert.Empty(t, risksOf(loaded(t, "cluster", sinceHead)))
}

func TestUnappliedObjectsAreCheckedAgainstTheirCRDs(t *testing.T) {
	definition := func(group, kind, spec string) string {
		return strings.NewReplacer("example.test", group, "x-kubernetes-preserve-unknown-fields: true", "properties: {spec: "+spec+"}").
			Replace(crd(kind))
	}
	const anySpec = "{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {refreshInterval: {type: string}}}"
	start := func(t *testing.T) {
		repository(t, files{
			"cluster/all.yaml": documents(kustomization("apps", "./apps", ""), kustomization("crds", "./crds", "")),
			"crds/flux.yaml":   definition("kustomize.toolkit.fluxcd.io", "Kustomization", anySpec),
			"crds/store.yaml":  definition("external-secrets.io", "ExternalSecret", anySpec),
			"apps/a.yaml": manifest("external-secrets.io/v1", "ExternalSecret", "shop", "login",
				"spec: {refreshInterval: 1h, data: [{secretKey: a, remoteRef: {key: a}}, {secretKey: b, remoteRef: {key: b}}]}"),
		})
	}
	t.Run("a version is no longer served", func(t *testing.T) {
		start(t)
		replace(t, "crds/flux.yaml", "served: true", "served: false")
		assert.Contains(t, risksOf(loaded(t, "cluster", sinceHead)), "failing  Kustomization flux-system/apps")
	})
	t.Run("a value is refused, and no object changes", func(t *testing.T) {
		start(t)
		replace(t, "apps/a.yaml", "1h", "2h")
		assert.True(t, loaded(t, "cluster", sinceHead).NoChange())
		replace(t, "apps/a.yaml", "2h", "2")
		s := loaded(t, "cluster", sinceHead)
		assert.Equal(t, []string{"failing invalid ExternalSecret shop/login"}, risksOf(s))
		assert.False(t, s.NoChange())
	})
	t.Run("only what is newly fetched is not covered", func(t *testing.T) {
		start(t)
		replace(t, "apps/a.yaml", ", {secretKey: b, remoteRef: {key: b}}", "")
		assert.False(t, loaded(t, "cluster", sinceHead).NoChange())
		replace(t, "apps/a.yaml", "key: a", "key: c")
		_, err := load(t, "cluster", sinceHead)
		require.ErrorContains(t, err, "is filled from a store outside the cluster")
	})
}

func TestHelm3IsNamedIfOnlyItCanRenderAChart(t *testing.T) {
	repository(t, chart("app"))
	replace(t, "app/Chart.yaml", "apiVersion: v2", "apiVersion: v3")
	replace(t, "app/values.yaml", "tag: 1", "tag: 2")
	_, err := load(t, "app", sinceHead)
	require.ErrorContains(t, err, "use --helm 3")
	assert.Equal(t, "3", loaded(t, "app", suite.LoadOptions{Base: "HEAD", Helm: 3}).Plan.Versions()["Helm"])
}
