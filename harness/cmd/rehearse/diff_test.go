package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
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
	for _, shape := range []string{"flux-pr", "argo-pr", "kustomize-helm", "umbrella"} {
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
		dir := "../../../fixtures/upgrades/" + name
		assert.Contains(t, exits(t, 1, "diff", own.Case(name+".yaml")), want)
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
	assert.GreaterOrEqual(t, expectedRisks(t, "", "checks", "upgrades", "kubernetes"), 9)
	t.Run("published charts", func(t *testing.T) { expectedRisks(t, outside.Path(t, "upstream/mirror"), "traefik") })
}

// expectedRisks checks and counts the failing risks of some folders of the lab.
func expectedRisks(t *testing.T, mirror string, folders ...string) (failing int) {
	var paths []string
	for _, folder := range folders {
		paths = append(paths, "../../../scenarios/lab/"+folder)
	}
	loaded, err := suite.Load(t.Context(), paths, suite.LoadOptions{Mirror: mirror}, suite.Selection{})
	require.NoError(t, err)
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
	return failing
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

func commitAll(t *testing.T) {
	t.Helper()
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "first"}} {
		output, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
}

func TestDiffAgainstARevision(t *testing.T) {
	t.Chdir(t.TempDir())
	budgetChart(t, "chart")
	commitAll(t)
	assert.Contains(t, exits(t, 0, "diff", "chart", "--base", "HEAD"), "no change")
	require.NoError(t, os.WriteFile("chart/values.yaml", []byte("{replicas: 1, password: a}"), 0o600))
	assert.Contains(t, exits(t, 1, "diff", "chart", "--base", "HEAD"), "can never allow an eviction")
	assert.Contains(t, exits(t, 2, "diff", "chart", "--base", "absent"), "absent")
	assert.Contains(t, exits(t, 2, "diff", "chart", "--base="), "--base is empty")
	write(t, "three.yaml", "replicas: 3")
	assert.Contains(t, exits(t, 0, "diff", "chart", "--base", "HEAD", "--new-values", "three.yaml"), "~ Deployment default/web")
}

// fluxFolder writes a repository whose release takes values from a Secret.
func fluxFolder(t *testing.T, values string) {
	t.Helper()
	write(t, "chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	write(t, "chart/templates/all.yaml", `{{ if .Values.refused }}{{ fail (print "no such mode: " .Values.refused) }}{{ end }}
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: {{ .Values.label }} }},
  template: {metadata: {labels: {app: {{ .Values.label }} }}, spec: {serviceAccountName: web, containers: [{name: web, image: web}]}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}`)
	write(t, "prod/shop.yaml", `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: fleet, namespace: shop},
  spec: {url: "https://git.test/fleet", ref: {branch: main}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec: {valuesFrom: [{kind: Secret, name: values}], chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: fleet}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: shop}, stringData: {values.yaml: "`+values+`"}}`)
}

func TestDiffHidesTheValuesThatASecretGivesAChart(t *testing.T) {
	t.Chdir(t.TempDir())
	fluxFolder(t, "label: first-private")
	commitAll(t)
	fluxFolder(t, "label: second-private")
	for _, format := range []string{"text", "json", "markdown"} {
		output := exits(t, 1, "diff", "prod", "--base=HEAD", "--format", format)
		assert.Contains(t, output, "spec.selector.matchLabels.app")
		assert.NotContains(t, output, "-private")
	}
	fluxFolder(t, "{label: a, refused: third-private}")
	for _, command := range []string{"diff", "validate", "run"} {
		assert.Contains(t, exits(t, 2, command, "prod", "--base=HEAD"), "no such mode: [redacted]", command)
	}
	assert.Contains(t, exits(t, 2, "rbac", "diff", "prod", "prod"), "no such mode: [redacted]")
}

func TestASyntaxErrorInASecretQuotesNoValue(t *testing.T) {
	roles := fileOf(t, shopRBAC)
	for _, value := range []string{"*hunter2", "!!int hunter2", "{{ hunter2 }}"} {
		broken := fileOf(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "+value+"\n")
		assert.NotContains(t, exits(t, 2, "diff", roles, broken), "hunter2")
	}
}

func TestDiffShowsWhatItReadBesideAChangeThatItCouldNot(t *testing.T) {
	t.Chdir(t.TempDir())
	fluxFolder(t, "label: a")
	commitAll(t)
	fluxFolder(t, "label: b")
	write(t, "prod/login.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop},
  stringData: {password: "ENC[AES256_GCM,data:x]"}, sops: {version: 3}}`)
	result := diffed(t, 2, "prod", "--base=HEAD")
	require.Len(t, result.Unread, 1)
	assert.Contains(t, result.Unread[0], "Secret shop/login is encrypted; a stand-in")
	assert.Len(t, result.Steps[0].Risks, 1)
	assert.Contains(t, exits(t, 2, "diff", "prod", "--base=HEAD", "--format=markdown"), "## rehearse diff: 1 change not covered")
	assert.Empty(t, diffed(t, 1, "prod", "--base=HEAD", "--skip=login").Unread)
}

func TestRBACDiffNeverSpeaksForAReleaseThatItDidNotOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	const release = `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop, namespace: shop},
  spec: {chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: elsewhere}}}}}`
	write(t, "old.yaml", shopRBAC+"---\n"+release)
	write(t, "new.yaml", shopRBAC+"---\n"+strings.Replace(release, "1.0.0", "2.0.0", 1))
	write(t, "s.yaml", `apiVersion: rehearse/v1
kind: Scenario
name: s
stack: {kubernetes: 1.31, app: {manifests: old.yaml}}
steps: [{upgrade: {app: {manifests: new.yaml}}}]`)
	for _, sides := range [][2]string{{"old.yaml", "new.yaml"}, {"s.yaml@0", "s.yaml@1"}} {
		assert.Contains(t, exits(t, 2, "rbac", "diff", sides[0], sides[1]), "HelmRelease shop/shop")
	}
	same := exits(t, 0, "rbac", "diff", "s.yaml@0", "s.yaml@0")
	assert.Contains(t, same, "HelmRelease shop/shop is not opened")
	assert.NotContains(t, same, "no effective permission changes")
	assert.Contains(t, exits(t, 2, "diff", "s.yaml"), "HelmRelease shop/shop is not opened")
}

// A kustomization shows its HelmRelease only once it is built.
func TestDiffOpensAReleaseThatAnOverlayRefersTo(t *testing.T) {
	inputs, mirror := outside.Path(t, "cases/inputs/flux-pr"), upstreamMirror(t)
	t.Chdir(t.TempDir())
	for _, side := range []string{"old", "new"} {
		write(t, side+"/base/traefik.yaml", read(t, filepath.Join(inputs, side, "traefik.yaml")))
		write(t, side+"/base/kustomization.yaml", "resources: [traefik.yaml]")
		write(t, side+"/prod/kustomization.yaml", "resources: [../base]")
	}
	assert.Contains(t, exits(t, 1, "rbac", "diff", "old/prod", "new/prod", mirror), "endpointslices")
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
		"--base takes one PATH":      {"diff", roles, roles, "--base=main"},
		"is not a scenario":          {"diff", roles},
		"are for charts":             {"diff", roles, roles, "--new-values", fileOf(t, "a: b")},
		"ApplicationSet":             {"diff", old, next},
		"this change cannot be read": {"rbac", "diff", old, next},
	} {
		assert.Contains(t, exits(t, 2, args...), want)
	}
}
