package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// planAmong builds a scenario in a folder that holds the files.
func planAmong(t *testing.T, files map[string]string, body string, fetcher *source.Fetcher) (*Plan, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	require.NoError(t, os.WriteFile("s.yaml", []byte("apiVersion: rehearse/v1\nkind: Scenario\nname: s\n"+body), 0o600))
	scenarios, err := scenario.Load([]string{"s.yaml"}, nil, component.All())
	require.NoError(t, err)
	return Build(t.Context(), Input{Scenario: scenarios[0]}, Machine{Fetcher: fetcher})
}

func TestAnAPIMustBeServedAtTheStepThatSendsIt(t *testing.T) {
	const flow = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: f%s}}"
	hook := func(event string) string {
		return strings.Replace(flow, "%s", ", annotations: {helm.sh/hook: "+event+"}", 1)
	}
	files := map[string]string{
		"flow.yaml":        strings.Replace(flow, "%s", "", 1),
		"cidr.yaml":        "{apiVersion: networking.k8s.io/v1beta1, kind: ServiceCIDR, metadata: {name: c}}",
		"hooks/Chart.yaml": "{apiVersion: v2, name: hooks, version: 1.0.0}", "hooks/templates/test.yaml": hook("test"),
		"hooks/templates/upgrade.yaml": hook("pre-upgrade"),
	}
	const removed = "FlowSchema f: Kubernetes 1.32 does not serve flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema: " +
		"it was removed in 1.32; use flowcontrol.apiserver.k8s.io/v1"
	const old = "stack: {kubernetes: 1.31, app: {manifests: flow.yaml}}\n"
	for body, want := range map[string]string{
		old + "steps: [{upgrade: {kubernetes: 1.32}}]":                                                                 "",
		old + "steps: [{upgrade: {kubernetes: 1.32}}, {delete: flow.yaml}]":                                            "",
		old + "steps: [{upgrade: {kubernetes: 1.32}}, {apply: flow.yaml}]":                                             "flow.yaml:1: " + removed,
		old + "steps: [{upgrade: {kubernetes: 1.32}}, {upgrade: {app: {namespace: b}}}]":                               "flow.yaml:1: " + removed,
		old + "steps: [{upgrade: {kubernetes: 1.32}}, {apply: flow.yaml}]\nexpect: [{kind: upgrade-failed}]":           "",
		"stack: {kubernetes: 1.32, app: {helm: hooks}}\nsteps: [{apply: flow.yaml}]":                                   "flow.yaml:1: " + removed,
		"stack: {kubernetes: 1.32, app: {helm: hooks}}\nsteps: [{upgrade: {app: {helm: {values: {a: b}}}}}]":           "hooks/templates/upgrade.yaml: " + removed,
		"stack: {kubernetes: {version: 1.31, kind: {runtimeConfig: {api/beta: 'true'}}}}\nsteps: [{apply: cidr.yaml}]": "",
		"stack: {kubernetes: 1.31}\nsteps: [{apply: cidr.yaml}]": "cidr.yaml:1: ServiceCIDR c: Kubernetes 1.31 does not serve " +
			"networking.k8s.io/v1beta1 ServiceCIDR: it is off unless kind's runtimeConfig turns it on",
	} {
		p, err := planAmong(t, files, body, &source.Fetcher{})
		require.NoError(t, err, body)
		if want != "" {
			want += "; " + source.OtherKubernetes
		}
		assert.Equal(t, want, p.Unserved().Error(), body)
	}
}

func TestAnOldPrometheusChartIsRefused(t *testing.T) {
	for version, want := range map[string]int{"11.12.1": 6, "15.8.5": 0} {
		chart := outside.Path(t, "upstream/derived/charts/prometheus-"+version+".tgz")
		p, err := planAmong(t, nil, "stack: {kubernetes: 1.31}\nsteps: [{upgrade: {app: {helm: '"+chart+"'}}}]", &source.Fetcher{})
		require.NoError(t, err)
		assert.Len(t, p.Unserved(), want, version)
		assert.Equal(t, want, strings.Count(p.Unserved().Error(), "removed in 1.22; use rbac.authorization.k8s.io/v1"))
	}
}
