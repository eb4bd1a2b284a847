package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

func planOutside(t *testing.T, name string) *Plan {
	t.Helper()
	return planOfFile(t, outside.Path(t, name), outside.Path(t, "upstream/mirror"))
}

func planOfFile(t *testing.T, file, mirror string) *Plan {
	t.Helper()
	scenarios, err := scenario.Load([]string{file}, nil, component.All())
	require.NoError(t, err)
	fetcher := &source.Fetcher{Mirror: mirror, Warn: func(message string) { t.Error(message) }}
	p, err := Build(t.Context(), Input{Scenario: scenarios[0]}, Machine{Fetcher: fetcher})
	require.NoError(t, err)
	return p
}

func TestAnUpgradeLooksUpWhatTheInstallMade(t *testing.T) {
	var passwords [][]byte
	for _, stage := range planOfFile(t, own.Case("lookup/scenario.yaml"), "").Stages {
		for _, release := range stage.Releases {
			passwords = append(passwords, object.SecretValues(release.All())...)
		}
	}
	require.Len(t, passwords, 2)
	assert.Len(t, passwords[0], 10)
	assert.Equal(t, passwords[0], passwords[1])
}

func TestCiliumLooksUpItsAPIServer(t *testing.T) {
	text, err := object.Marshal(planOutside(t, "cases/inputs/cilium/service-host-auto.yaml").Stages[1].Releases[0].Objects)
	require.NoError(t, err)
	assert.Contains(t, text.String(), "value: stand-in.invalid")
}

func TestLookupsBeforeThereIsACluster(t *testing.T) {
	const (
		first    = "stack: {kubernetes: 1.31, app: {helm: c}}\nsteps: [{run: 'true'}]"
		later    = "stack: {kubernetes: 1.31}\nsteps: [{apply: login.yaml}, {upgrade: {app: {helm: c}}}]"
		deleted  = "stack: {kubernetes: 1.31}\nsteps: [{apply: login.yaml}, {delete: login.yaml}, {upgrade: {app: {helm: c}}}]"
		afterRun = "stack: {kubernetes: 1.31}\nsteps: [{run: make-login}, {upgrade: {app: {helm: c}}}]"
		login    = `{{ (required "no login" (lookup "v1" "Secret" "default" "login").data).user | b64dec }}`
	)
	for name, c := range map[string]struct {
		scenario, a, b string
		objects        []string
		warning        string
		problem        string
	}{
		"an applied Secret":      {scenario: later, a: login, b: "b", objects: []string{"me", "b"}},
		"a deleted Secret":       {scenario: deleted, a: login, b: "b", problem: "no login"},
		"a Secret nothing makes": {scenario: first, a: login, b: "b", problem: "no login"},
		"a list":                 {scenario: later, a: `n{{ len (lookup "v1" "Secret" "" "").items }}`, b: "b", objects: []string{"n1", "b"}},
		"a command's Secret": {
			scenario: afterRun, a: `{{ define "name" }}b{{ end }}` + login, b: `{{ include "name" . }}`, objects: []string{"b"},
			warning: "c/templates/a.yaml looks up Secret default/login, and cannot be rendered without a cluster",
		},
		"a missing value beside a known Secret": {scenario: later, a: login + `{{ required "set x" .Values.x }}`, b: "b", problem: "set x"},
		"a missing value in another template": {
			scenario: afterRun, a: `{{ required "set x" .Values.x }}`, b: `b{{ len (lookup "v1" "Node" "" "") }}`, problem: "set x",
		},
		"an API that is gone": {
			scenario: later, a: `{{ .Capabilities.APIVersions.Has "policy/v1beta1" | ternary "old" "new" }}`, b: "b", objects: []string{"new", "b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			warnings := ""
			p, err := planAmong(t, map[string]string{
				"login.yaml":         "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: null, stringData: {user: me}}",
				"c/Chart.yaml":       "{apiVersion: v2, name: c, version: 1.0.0}",
				"c/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + c.a,
				"c/templates/b.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + c.b,
			}, c.scenario, &source.Fetcher{Warn: func(message string) { warnings += message }})
			assert.Equal(t, c.warning == "", warnings == "", warnings)
			assert.Contains(t, warnings, c.warning)
			if c.problem != "" {
				assert.ErrorContains(t, err, c.problem)
				return
			}
			require.NoError(t, err)
			var objects []string
			for _, o := range p.Stages[len(p.Stages)-1].Releases[0].Objects {
				objects = append(objects, o.GetName())
			}
			assert.Equal(t, c.objects, objects)
		})
	}
}
