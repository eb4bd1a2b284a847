package gitops_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

// shopWithWidget has an app that uses one kind of an operator, which itself waits for a database.
func shopWithWidget(t *testing.T) {
	repository(t, chart("charts/operator"), files{
		"charts/operator/crds/widgets.yaml":      crd("Widget"),
		"charts/operator/templates/service.yaml": manifest("v1", "Service", "", "api", "spec: {ports: [{port: 80}]}"),
		"cluster/all.yaml": documents(
			kustomization("shop", "./shop", "dependsOn: [{name: infra}]"),
			kustomization("infra", "./infra", "dependsOn: [{name: database}]"),
			kustomization("database", "./database", ""),
		),
		"database/all.yaml":   deployment("database", "database", "database:1"),
		"infra/operator.yaml": helmRelease("operator", "charts/operator", ""),
		"shop/all.yaml": documents(
			deployment("shop", "shop", "shop:1"), manifest("example.test/v1", "Widget", "shop", "cache", "spec: {size: 1}")),
	})
}

func TestADependencyGivesOnlyItsKinds(t *testing.T) {
	shopWithWidget(t)
	replace(t, "shop/all.yaml", "shop:1", "shop:2")
	s := loaded(t, "cluster", sinceHead)
	assert.Equal(t, []string{"operator", "shop", "shop-resources"}, names(s.Plan.Stages[0]))
	assert.Equal(t, []string{"CustomResourceDefinition widgets.example.test"}, objects(s.Plan.Stages[0].Releases[0]))
	assert.Equal(t, []string{"shop"}, names(s.Plan.Stages[1]))
	assert.Contains(t, fmt.Sprint(s.Plan.Fitted(nil).Fitting.Adapted), "release operator")

	unfitted := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", NoFit: true})
	assert.Contains(t, names(unfitted.Plan.Stages[0]), "database")
	assert.Empty(t, unfitted.Plan.Fitted(nil).Fitting.Adapted)
}

func TestADependencyThatIsNeededForMoreRuns(t *testing.T) {
	for why, edit := range map[string][2]string{
		"its object changes":         {"size: 1", "size: 2"},
		"its Service is named":       {"name: main,", "name: main, args: [api.operator.svc],"},
		"a Secret of its is read":    {"name: main,", "name: main, envFrom: [{secretRef: {name: cache-login}}],"},
		"a Service of its is called": {"name: main,", "name: main, args: [cache-primary.shop.svc],"},
	} {
		shopWithWidget(t)
		replace(t, "shop/all.yaml", edit[0], edit[1])
		start := loaded(t, "cluster", sinceHead).Plan.Stages[0]
		assert.Contains(t, objects(release(t, start, "operator")), "Deployment operator", why)
		assert.Contains(t, names(start), "database", why)
	}
}

func TestAKindThatNothingDefinesGetsAStandIn(t *testing.T) {
	gadget := manifest("other.test/v1", "Gadget", "default", "g", "spec: {size: 1}")
	repository(t, files{"cluster/app.yaml": documents(fake.Deployment("web", "app:1", 2), gadget)})
	replace(t, "cluster/app.yaml", "app:1", "app:2")
	r, _ := rehearseWith(t, sinceHead, nil)
	assert.Equal(t, finding.Pass, r.Verdict, r.Errors)
	assert.Contains(t, fmt.Sprint(r.Adapted), "Gadget.other.test")

	replace(t, "cluster/app.yaml", "size: 1", "size: 2")
	r, _ = rehearseWith(t, sinceHead, nil)
	assert.Equal(t, finding.Error, r.Verdict)
	assert.Contains(t, r.Gist(), "Gadget was applied, not started")

	r, _ = rehearseWith(t, suite.LoadOptions{Base: "HEAD", ApplyOnly: []string{"Gadget"}}, nil)
	assert.Equal(t, finding.Pass, r.Verdict, r.Errors)
}

// rehearseWith runs the working tree's change on fake clusters, and counts those.
func rehearseWith(t *testing.T, o suite.LoadOptions, programs map[string]fake.Program) (r result.Scenario, clusters int) {
	s, out := loaded(t, "cluster", o), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s.Machine.NewCluster = func(_ context.Context, spec kindspec.Spec) (run.Cluster, error) {
			c := fake.New(t, spec)
			for image, program := range programs {
				c.SetProgram(image, program)
			}
			clusters++
			return c, nil
		}
		r, _ = s.Run(t.Context(), suite.RunOptions{Out: out}, nil)
	})
	return r, clusters
}

func TestAReleaseThatDoesNotStartIsOnlyApplied(t *testing.T) {
	fleet := func(t *testing.T) {
		repository(t, files{
			"cluster/all.yaml": documents(
				kustomization("web", "./web", "dependsOn: [{name: vault}]"), kustomization("vault", "./vault", "prune: true")),
			"web/all.yaml": deployment("web", "web", "web:1"),
			"vault/all.yaml": documents(configMap("vault", "settings", "a: b"), strings.Replace(
				deployment("vault", "vault", "vault:1"), "name: main,", "name: main, envFrom: [{configMapRef: {name: settings}}],", 1)),
		})
	}
	for name, program := range map[string]fake.Program{
		"no image": {PullFails: true}, "crashes": {Crashes: fake.Always}, "never ready": {NeverReady: true},
	} {
		t.Run(name, func(t *testing.T) {
			fleet(t)
			replace(t, "web/all.yaml", "web:1", "web:2")
			r, clusters := rehearseWith(t, sinceHead, map[string]fake.Program{"vault:1": program})
			assert.Equal(t, finding.Pass, r.Verdict, "%v %v", r.Errors, r.Findings)
			assert.Equal(t, "applied, not started (vault)", r.Unstarted())
			assert.Equal(t, 2, clusters)
			if !program.NeverReady {
				assert.Less(t, r.Seconds, scenario.DefaultTimeout.Seconds(), "the fake's clock shows that no timeout was waited for")
			}
		})
	}

	fleet(t)
	private := map[string]fake.Program{"vault:1": {PullFails: true}, "vault:2": {PullFails: true}}
	replace(t, "vault/all.yaml", "vault:1", "vault:2")
	r, _ := rehearseWith(t, sinceHead, private)
	assert.Equal(t, finding.Error, r.Verdict)
	require.Len(t, r.Errors, 1)
	assert.Contains(t, r.Errors[0], "--apply-only vault")

	accepted := suite.LoadOptions{Base: "HEAD", ApplyOnly: []string{"vault"}}
	r, clusters := rehearseWith(t, accepted, private)
	assert.Equal(t, finding.Pass, r.Verdict, "%v %v", r.Errors, r.Findings)
	assert.Equal(t, 1, clusters)
	assert.Contains(t, r.Rerun, "--apply-only vault")

	replace(t, "vault/all.yaml", "metadata: {name: settings", "metadata: {name: renamed")
	r, _ = rehearseWith(t, accepted, private)
	assert.Equal(t, finding.Fail, r.Verdict)
	assert.Contains(t, r.Gist(), "ConfigMap vault/settings")

	_, err := load(t, "cluster", suite.LoadOptions{Base: "HEAD", ApplyOnly: []string{"valt"}})
	assert.ErrorContains(t, err, `applyOnly "valt" names no release; did you mean "vault"?`)
}
