package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/suite"
)

func diffed(t *testing.T, want int, args ...string) diff.Report {
	t.Helper()
	code, stdout, stderr := rehearse(t, append([]string{"diff", "--format", "json"}, args...)...)
	require.Equal(t, want, code, "%s\n%s%s", args, stdout, stderr)
	var result diff.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &result))
	assert.NotContains(t, stdout, ": null")
	return result
}

func upstreamMirror(t *testing.T) string { return "--mirror=" + outside.Path(t, "upstream/mirror") }

func TestDiffOpensEachShapeOfRepository(t *testing.T) {
	for _, shape := range []string{"umbrella"} {
		t.Run(shape, func(t *testing.T) {
			dir := outside.Path(t, "cases/inputs/"+shape)
			for command, code := range map[string]int{"diff": 0, "rbac diff": 1} {
				output := exits(t, code, append(strings.Fields(command), dir+"/old", dir+"/new", upstreamMirror(t))...)
				gained, lost, _ := strings.Cut(output, "lost:")
				assert.Contains(t, gained, "resources: [endpointslices]", command)
				assert.Contains(t, lost, "resources: [endpoints]", command)
			}
		})
	}
}

func TestDiffOfACRDThatIsDroppedOrLeftStale(t *testing.T) {
	for name, want := range map[string]string{
		"crd-dropped": "FAILING  CustomResourceDefinition items.fleet.example.test moves from templates/ to crds/",
		"stale-crds":  "is left with 1 stale CRD",
	} {
		dir := outside.Path(t, "cases/upgrades/"+name)
		assert.Contains(t, exits(t, 1, "diff", dir+"/scenario.yaml"), want)
		assert.Contains(t, exits(t, 1, "diff", dir+"/v1", dir+"/v2"), want)
	}
}

func TestDiffOfHealthyUpgradesHasNoFailingRisk(t *testing.T) {
	traefik := diffed(t, 0, "traefik@39.0.7", "traefik@40.2.0", "--repo=https://traefik.github.io/charts", upstreamMirror(t))
	assert.Equal(t, []diff.Move{{Component: "traefik", From: "39.0.7", To: "40.2.0"}}, traefik.Steps[0].Versions)
	assert.Len(t, traefik.Steps[0].Images, 1)

	derived := outside.Path(t, "upstream/derived")
	for _, args := range [][]string{
		{outside.Path(t, "cases/upgrades/traefik/healthy.yaml")},
		{"cilium@1.18.12", "cilium@1.19.6"},
		{derived + "/charts/metrics-server-3.12.1.tgz", derived + "/charts/metrics-server-3.13.1.tgz"},
		{derived + "/charts/argo-cd-7.9.1.tgz", derived + "/charts/argo-cd-10.1.1.tgz"},
	} {
		assert.NotEmpty(t, diffed(t, 0, append(args, upstreamMirror(t))...).Steps[0].Images, args)
	}
}

// A real cluster has given each of these scenarios its expected findings, and no other.
func TestEachFailingRiskOfALabScenarioIsAFindingThatItExpects(t *testing.T) {
	var paths []string
	for _, folder := range []string{"checks", "upgrades", "kubernetes", "traefik"} {
		paths = append(paths, "../../../scenarios/lab/"+folder)
	}
	loaded, err := suite.Load(t.Context(), paths, suite.LoadOptions{Mirror: outside.Path(t, "upstream/mirror")}, suite.Selection{})
	require.NoError(t, err)
	failing := 0
	for _, s := range loaded.Scenarios {
		result := diff.New()
		result.Add(s.Plan, nil, nil)
		for _, step := range result.Steps {
			for _, risk := range step.Risks {
				if risk.Status != finding.Failing {
					continue
				}
				failing++
				isExpected := slices.ContainsFunc(s.Plan.Scenario.Expect, func(m finding.Matcher) bool {
					return m.Kind == string(risk.Kind) && (m.Step == nil || *m.Step == step.Step)
				})
				assert.True(t, isExpected, "%s: %s", step.Scenario, risk.Message)
			}
		}
	}
	assert.GreaterOrEqual(t, failing, 9)
}

func TestDiffReportsAnUnservedAPIAsARisk(t *testing.T) {
	const flow = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: f}}"
	old, next := fileOf(t, shopRBAC), fileOf(t, shopRBAC+"---\n"+flow)
	assert.Empty(t, diffed(t, 0, old, next, "--kubernetes=1.31").Steps[0].Risks)
	assert.Contains(t, exits(t, 1, "diff", old, next, "--kubernetes=1.32"), "removed in 1.32")
}

// budgetChart has a budget that needs one pod, and a Secret.
func budgetChart(t *testing.T, dir string) {
	for name, text := range map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "values.yaml": "{replicas: 2, password: first-password}",
		"templates/all.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: {{ .Values.replicas }},
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: {{ .Values.password }} }}
`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func TestEachSideOfADiffMayHaveItsOwnValues(t *testing.T) {
	chart, single := t.TempDir(), fileOf(t, "{replicas: 1, password: second-password}")
	budgetChart(t, chart)
	assert.Contains(t, exits(t, 0, "diff", chart, chart), "no change")
	assert.Empty(t, diffed(t, 0, chart, chart, "--old-values", single).Steps[0].Risks)
	for _, format := range []string{"text", "json", "markdown"} {
		output := exits(t, 1, "diff", chart, chart, "--new-values", single, "--format", format)
		assert.Contains(t, output, "can never allow an eviction")
		assert.NotContains(t, output, "-password")
	}
	both := []string{"diff", chart, chart, "-f", single, "--new-values", fileOf(t, "{password: third}")}
	assert.Contains(t, exits(t, 0, both...), "PREEXISTING")
	exits(t, 1, append(both, "--strict")...)
}

func TestDiffRefusesWhatItCannotRead(t *testing.T) {
	const set = "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: apps}, spec: {generators: [{list: {elements: [a]}}]}}"
	roles := fileOf(t, shopRBAC)
	old, next := fileOf(t, shopRBAC+"---\n"+set), fileOf(t, shopRBAC+"---\n"+strings.Replace(set, "[a]", "[b]", 1))
	for want, args := range map[string][]string{
		"needs OLD and NEW":          {"diff"},
		"absent.yaml":                {"diff", roles, "absent.yaml"},
		"not a Kubernetes object":    {"diff", roles, fileOf(t, "a: b")},
		"not a Kubernetes version":   {"diff", roles, roles, "--kubernetes=new"},
		"are for charts":             {"diff", roles, roles, "--new-values", fileOf(t, "a: b")},
		"ApplicationSet":             {"diff", old, next},
		"this change cannot be read": {"rbac", "diff", old, next},
	} {
		assert.Contains(t, exits(t, 2, args...), want)
	}
}

// The target is 3 s.
func BenchmarkDiffOfKubePrometheusStack(b *testing.B) {
	chart := outside.Path(b, "upstream/derived/charts/kube-prometheus-stack-")
	for b.Loop() {
		code := execute(b.Context(), []string{"diff", chart + "75.0.0.tgz", chart + "88.5.3.tgz"}, nil, io.Discard, os.Stderr)
		require.Equal(b, 1, code) // the new Alertmanager has a field that its stale CRD lacks
	}
}
