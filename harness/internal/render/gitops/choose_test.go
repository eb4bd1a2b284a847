package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestAChangeInstallsWhatItDependsOn(t *testing.T) {
	fleet(t)
	replace(t, "apps/shop.yaml", "tag: 1", "tag: 2")
	s := loaded(t, "cluster", sinceHead)
	assert.Equal(t, []string{"infra", "operator", "shop"}, names(s.Plan.Stages[0]))
	assert.Equal(t, "upgrade shop 1 → 2", s.Plan.Stages[1].Title)
	assert.Regexp(t, "left out, as nothing that is rehearsed needs them: .*blog", said(s))
	assert.False(t, s.NoChange())
}

func TestADependencyThatInstallsNothingPassesOnItsOwn(t *testing.T) {
	fleet(t)
	replace(t, "cluster/all.yaml", "dependsOn: [{name: infra}]", "dependsOn: [{name: alerts}]")
	commit(t, files{
		"cluster/alerts.yaml": kustomization("alerts", "./alerts", "dependsOn: [{name: infra}]"),
		"alerts/all.yaml":     manifest("notification.toolkit.fluxcd.io/v1beta3", "Alert", "flux-system", "all", ""),
	})
	replace(t, "apps/shop.yaml", "tag: 1", "tag: 2")
	assert.Equal(t, []string{"infra", "operator", "shop"}, names(loaded(t, "cluster", sinceHead).Plan.Stages[0]))
}

func TestAnOperatorBringsTheObjectsOfItsKinds(t *testing.T) {
	fleet(t)
	replace(t, "infra/operator.yaml", "tag: 1", "tag: 2")
	s := loaded(t, "cluster", sinceHead)
	assert.Equal(t, []string{"infra", "operator", "configs-resources"}, names(s.Plan.Stages[0]))
	assert.Equal(t, []string{"Widget first"}, objects(s.Plan.Stages[0].Releases[2]))
	assert.Equal(t, []string{"operator"}, names(s.Plan.Stages[1]))
	assert.False(t, s.Plan.Stages[0].Releases[1].Deployed.Alongside, "its objects wait for it")
}

func TestAChangedObjectBringsItsOperator(t *testing.T) {
	fleet(t)
	replace(t, "configs/all.yaml", "size: 1", "size: 2")
	s := loaded(t, "cluster", sinceHead)
	assert.Equal(t, []string{"infra", "operator", "configs-resources"}, names(s.Plan.Stages[0]))
	assert.Equal(t, []string{"configs-resources"}, names(s.Plan.Stages[1]))
}

func TestAWebhookBringsTheObjectsThatItAdmits(t *testing.T) {
	fleet(t)
	commit(t, files{"charts/operator/templates/webhook.yaml": manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "w",
		`webhooks: [{name: w.example.test, rules: [{apiGroups: [""], resources: [configmaps]}]}]`)})
	replace(t, "infra/operator.yaml", "tag: 1", "tag: 2")
	assert.Equal(t, []string{"ConfigMap unrelated"}, objects(release(t, loaded(t, "cluster", sinceHead).Plan.Stages[0], "configs")))
}

func TestAChangedRoleBringsThePodsThatHaveIt(t *testing.T) {
	fleet(t)
	commit(t, files{"configs/rbac.yaml": documents(
		manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader", `rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]`),
		manifest("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "blog-reads",
			"roleRef: {kind: ClusterRole, name: reader}\nsubjects: [{kind: ServiceAccount, name: default, namespace: blog}]"),
	)})
	replace(t, "configs/rbac.yaml", "[list]", "[get]")
	start := names(loaded(t, "cluster", sinceHead).Plan.Stages[0])
	assert.Contains(t, start, "blog")
	assert.NotContains(t, start, "shop")
}

func TestAChangedChartMovesEachOfItsReleases(t *testing.T) {
	fleet(t)
	replace(t, "charts/app/templates/all.yaml", "replicas: 2", "replicas: 3")
	assert.Equal(t, []string{"blog", "shop"}, names(loaded(t, "cluster", sinceHead).Plan.Stages[1]))

	for want, s := range map[string]*suite.Scenario{
		"only": loaded(t, "cluster", sinceHead, "sh*"),
		"skip": loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Skip: []string{"blog/blog"}}),
	} {
		assert.Equal(t, []string{"shop"}, names(s.Plan.Stages[1]), want)
		assert.Contains(t, said(s), "changed, but left out by only or skip, so not rehearsed: blog", want)
	}
	withoutInfra := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Skip: []string{"infra"}})
	assert.Equal(t, []string{"blog", "shop"}, names(withoutInfra.Plan.Stages[0]))
	_, err := load(t, "cluster", sinceHead, "shpo")
	assert.ErrorContains(t, err, `only "shpo" names no release; did you mean "shop"?`)
}

func TestNoChangeNeedsNoCluster(t *testing.T) {
	for name, change := range map[string]files{
		"nothing":                {},
		"a comment":              {"apps/shop.yaml": "# why\n" + helmRelease("shop", "charts/app", "values: {tag: 1}")},
		"an interval":            {"apps/shop.yaml": helmRelease("shop", "charts/app", "interval: 1h, values: {tag: 1}")},
		"a renamed file":         {"apps/shop.yaml": "", "apps/store.yaml": helmRelease("shop", "charts/app", "values: {tag: 1}")},
		"a value that is unused": {"charts/app/values.yaml": "tag: 7\n"},
		"a moved object": {
			"configs/all.yaml":     manifest("example.test/v1", "Widget", "tools", "first", "spec: {size: 1}"),
			"infra/unrelated.yaml": configMap("other", "unrelated", "a: b"),
		},
		"a readme": {"charts/app/README.md": "words"},
	} {
		t.Run(name, func(t *testing.T) {
			fleet(t)
			change.write(t)
			s := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Rollback: true})
			require.True(t, s.NoChange())
			s.Machine.NewCluster = nil
			result := s.RunWithRetries(t.Context(), suite.RunOptions{Out: t.TempDir()}, 1)
			assert.Equal(t, finding.Pass, result.Verdict)
			assert.Contains(t, result.Notes, suite.NoChangeNote)
			assert.Equal(t, "rehearse run cluster --base HEAD", result.Rerun[:len("rehearse run cluster --base HEAD")])
		})
	}
}

func TestWhatIsNoLongerDeclaredGoesOnlyIfItIsPruned(t *testing.T) {
	fleet(t)
	files{"apps/blog.yaml": ""}.write(t)
	assert.Equal(t, []string{"blog"}, loaded(t, "cluster", sinceHead).Plan.Stages[1].Removed)

	replace(t, "cluster/all.yaml", "prune: true", "prune: false")
	s := loaded(t, "cluster", sinceHead)
	assert.True(t, s.NoChange())
	assert.Contains(t, said(s), "HelmRelease blog/blog is no longer declared, but nothing prunes what it installed")
}

func TestANewReleaseIsInstalledByTheUpgrade(t *testing.T) {
	fleet(t)
	files{"apps/wiki.yaml": helmRelease("wiki", "charts/app", "")}.write(t)
	s := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Rollback: true})
	assert.Equal(t, "upgrade wiki (new)", s.Plan.Stages[1].Title)
	assert.Equal(t, []string{"wiki"}, s.Plan.Stages[2].Removed)
}

func TestReleasesOfOneNameGetTheirNamespaces(t *testing.T) {
	repository(t, chart("charts/app"), files{"cluster/all.yaml": documents(
		helmRelease("shop", "charts/app", ""),
		manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "test", "shop", "spec: {chart: {spec: {chart: charts/app, "+ownSource+"}}}"),
	)})
	assert.Equal(t, []string{"shop-shop", "test-shop"}, names(loaded(t, "cluster", asItIs).Plan.Stages[0]))
}
