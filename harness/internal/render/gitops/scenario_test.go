package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

func scenarioFile(t *testing.T, components, steps string) string {
	files{"scenario.yaml": "apiVersion: rehearse/v1\nkind: Scenario\nname: test\nsettle: 3s\ntimeout: 40s\n" +
		"stack: {kubernetes: 1.31, " + components + "}\nsteps: [" + steps + "]\n"}.write(t)
	return "scenario.yaml"
}

func TestAGitOpsComponentStandsForItsReleases(t *testing.T) {
	fleet(t)
	replace(t, "apps/blog.yaml", "tag: 1", "tag: 2")
	commit(t)
	replace(t, "apps/shop.yaml", "tag: 1", "tag: 2")
	const upgrades = "{upgrade: {prod: {at: HEAD}}}, {upgrade: {prod: {at: null}}}, "
	for steps, want := range map[string][]string{
		"{rollback: [prod]}, {rollback: [prod]}":            {"rollback shop 2 → 1", "rollback blog 2 → 1"},
		"{rollback: all}, {rollback: all}":                  {"rollback shop 2 → 1", "rollback blog 2 → 1"},
		"{rollback: [blog]}, {upgrade: {prod: {at: null}}}": {"rollback blog 2 → 1", "upgrade blog 1 → 2"},
		"{restart: [prod]}, {upgrade: {prod: null}}": {
			"restart operator, blog, shop", "upgrade shop (removed), blog (removed), operator (removed), infra (removed)",
		},
	} {
		s := loaded(t, scenarioFile(t, "prod: {gitops: cluster, at: HEAD~1, skip: configs}", upgrades+steps), suite.LoadOptions{})
		var titles []string
		for _, stage := range s.Plan.Stages[1:] {
			titles = append(titles, stage.Title)
		}
		assert.Equal(t, []string{"infra", "operator", "blog", "shop"}, names(s.Plan.Stages[0]))
		assert.Equal(t, append([]string{"upgrade blog 1 → 2", "upgrade shop 1 → 2"}, want...), titles)
	}
}

func TestAGitOpsComponentsSettingsReachItsReleases(t *testing.T) {
	fleet(t)
	s := loaded(t, scenarioFile(t, `prod: {gitops: cluster, only: shop, images: {app: mine}, patches: [
  {kind: Deployment, name: shop, merge: {spec: {replicas: 7}}},
  {kind: Deployment, name: absent, remove: true}]}`, ""), suite.LoadOptions{})
	assert.Equal(t, []string{"mine:1"}, s.Plan.Images())
	assert.Contains(t, rendered(t, release(t, s.Plan.Stages[0], "shop")), "replicas: 7")
	assert.Contains(t, said(s), "the patch at scenario.yaml:8 matches nothing")
	assert.NotContains(t, said(s), "scenario.yaml:7")
}

func TestAtReadsAnyComponentsPaths(t *testing.T) {
	repository(t, chart("chart"), files{"web.yaml": deployment("", "web", "web:1"), "values.yaml": "tag: 3"})
	file := scenarioFile(t, "web: {manifests: [web.yaml], at: HEAD}, app: {helm: {chart: chart, valuesFiles: [values.yaml]}, at: HEAD}",
		"{upgrade: {web: {at: null}, app: {at: null}}}")
	assert.True(t, loaded(t, file, suite.LoadOptions{}).NoChange())

	files{"web.yaml": deployment("", "web", "web:2"), "values.yaml": "tag: 4"}.write(t)
	s := loaded(t, file, suite.LoadOptions{})
	assert.Equal(t, "upgrade web 1 → 2, app 3 → 4", s.Plan.Stages[1].Title)
	assert.False(t, s.NoChange())
}

func TestAScenariosMistakesWithGitOps(t *testing.T) {
	fleet(t)
	for want, parts := range map[string][2]string{
		":6: only goes with gitops":                      {"a: {manifests: [configs], only: [x]}"},
		":6: component \"a\" has gitops, and helm":       {"a: {gitops: cluster, helm: charts/app}"},
		`:6: skip "blgo" names no release; did you mean`: {"a: {gitops: cluster, skip: [blgo]}"},
		":6: only: changed needs an upgrade":             {"a: {gitops: cluster, only: changed}"},
		`:6: the repository has no revision "absent"`:    {"a: {gitops: cluster, at: absent}"},
		"HEAD:absent.yaml: no such file":                 {"a: {manifests: [absent.yaml], at: HEAD}"},
		":7: an upgrade cannot change only or skip":      {"a: {gitops: cluster}", "{upgrade: {a: {only: [shop]}}}"},
		":7: this upgrade changes none of the releases":  {"a: {gitops: cluster}", "{upgrade: {a: {gitops: ./cluster}}}"},
		":7: a has no upgrade to roll back":              {"a: {gitops: cluster}", "{rollback: [a]}"},
	} {
		_, err := load(t, scenarioFile(t, parts[0], parts[1]), suite.LoadOptions{})
		assert.ErrorContains(t, err, want)
	}
}
