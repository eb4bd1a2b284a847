package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

func TestCiliumsPreflightSharesNoObjectWithTheRelease(t *testing.T) {
	const values = `
hubble: {relay: {enabled: true}, ui: {enabled: true}, metrics: {enabled: [dns]}}
ingressController: {enabled: true}
gatewayAPI: {enabled: true}
kubeProxyReplacement: true
nodeinit: {enabled: true}
envoy: {enabled: false}
k8sServiceHost: api.test
k8sServicePort: 6443`
	mirror := published(t)
	for _, c := range [][3]string{
		{"1.15.9", "1.16.4", "valuesFiles: [values.yaml]"},
		{"1.18.12", "1.20.0", "valuesFiles: [values.yaml]"},
		{"1.18.12", "1.19.6", "values: {hubble: {relay: {enabled: true}}, k8sServiceHost: api.test, k8sServicePort: 6443}"},
	} {
		stack := fmt.Sprintf("cilium: {version: %s, with: {preflight: true, %s}}", c[0], c[2])
		p, err := render(t, mirror, stack, "cilium: "+c[1], map[string]string{"values.yaml": values})
		require.NoError(t, err)
		releases := slices.Concat(p.Stages[0].Releases, p.Stages[1].Releases)
		for i := 1; i < len(releases); i += 2 {
			installed, preflight := releases[i-1], releases[i]
			find(t, installed, "Deployment kube-system/hubble-relay")
			assert.Contains(t, fmt.Sprint(find(t, preflight, "Deployment kube-system/cilium-pre-flight-check")), "api.test")
			runsEnvoy := func(images []string) bool { return strings.Contains(strings.Join(images, " "), "cilium-envoy") }
			assert.False(t, runsEnvoy(preflight.Images()) && !runsEnvoy(releases[i+1].Images()), "%v", c)
			for _, o := range preflight.All() {
				assert.Contains(t, o.GetName(), "cilium-pre-flight", "%v", c)
			}
		}
	}
}

func TestAPreflightBesideHubbleRendersOnlyItsOwnObjects(t *testing.T) {
	preflight := planOutside(t, "cases/inputs/cilium/preflight-with-hubble.yaml").Stages[1].Releases[0]
	require.NotEmpty(t, preflight.All())
	for _, o := range preflight.All() {
		assert.Contains(t, o.GetName(), "cilium-pre-flight")
	}
}

func TestCalicosTiersAreJudgedOnlyWithAnAPIServer(t *testing.T) {
	const resources = `{apiVersion: operator.tigera.io/v1, kind: Installation, metadata: {name: default}}
---
{apiVersion: operator.tigera.io/v1, kind: APIServer, metadata: {name: default}}`
	for apiServer, want := range map[bool][]string{true: {""}, false: {"calico", "ippools"}} {
		stack := fmt.Sprintf("calico: {version: 3.32.0, with: {manifests: a.yaml, apiServer: %t}}", apiServer)
		p, err := render(t, ".", stack, "", map[string]string{"a.yaml": resources})
		require.NoError(t, err)
		var judged []string
		for _, w := range p.Stages[0].Releases[0].Ready {
			if w.Condition == "Degraded=False" {
				judged = append(judged, w.Name)
			}
			assert.True(t, apiServer || w.Name != "", "a test of every status would include tiers")
		}
		assert.Equal(t, want, judged)
	}
}

// supported has the Kubernetes versions that each project says it tests or supports.
var supported = map[string]string{
	"calico 3.29": "1.29 - 1.32", "calico 3.30": "1.31 - 1.35", "calico 3.31": "1.32 - 1.35",
	"calico 3.32": "1.34 - 1.36", "calico 3.33": "1.35 - 1.37",
	"cilium 1.18": "1.30 - 1.33", "cilium 1.19": "1.32 - 1.34", "cilium 1.20": "1.33 - 1.36",
	"cluster-api 1.12": "1.31 - 1.36", "cluster-api 1.13": "1.32 - 1.36", "cluster-api 1.14": "1.33 - 1.36",
	"cluster-api 1.14.2": "1.33 - 1.37",
}

func TestTheCleanScenariosRunOnlySupportedPairs(t *testing.T) {
	var paths []string
	for folder := range strings.FieldsSeq("nightly calico cilium cluster-api") {
		paths = append(paths, "../../../../scenarios/"+folder)
	}
	cells, err := scenario.Load(paths, nil, component.All())
	require.NoError(t, err)
	require.NotEmpty(t, cells)
	for _, cell := range cells {
		stacks := []*scenario.Stack{&cell.Stack}
		for _, step := range cell.Steps {
			if step.Upgrade != nil {
				stacks = append(stacks, step.Upgrade)
			}
		}
		var kubernetes *semver.Version
		installed := map[string]*semver.Version{}
		for _, stack := range stacks {
			if stack.Kubernetes != nil {
				kubernetes = semver.MustParse(stack.Kubernetes.Version)
			}
			for _, c := range stack.Components {
				installed[c.Name] = semver.MustParse(c.Version.Value)
			}
			for name, version := range installed {
				release := fmt.Sprintf("%s %d.%d", name, version.Major(), version.Minor())
				if patch := name + " " + version.String(); supported[patch] != "" {
					release = patch
				}
				require.Contains(t, supported, release)
				versions, err := semver.NewConstraint(supported[release])
				require.NoError(t, err)
				assert.True(t, versions.Check(kubernetes), "%s runs %s on %s", cell.Name.Value, release, kubernetes)
			}
		}
	}
}
