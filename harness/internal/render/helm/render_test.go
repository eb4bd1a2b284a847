package helm

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var target = Target{Release: "r", Namespace: "ns", Kubernetes: "v1.36.0", APIs: []string{"v1"}}

// oneConfigMap is a cluster that holds ns/a, and knows no other kind.
func oneConfigMap(_ context.Context, q Query) (map[string]any, error) {
	a := map[string]any{"apiVersion": "v1", "kind": q.Kind, "metadata": map[string]any{"generation": int64(1000000)}}
	switch {
	case q.Kind != "ConfigMap":
		return nil, errors.New("no such kind")
	case q.Name == "":
		return map[string]any{"items": []any{a}}, nil
	case q.Name == "a":
		return a, nil
	}
	return nil, nil
}

func filesOf(template, defaults string) (files []*File) {
	for name, text := range map[string]string{
		"Chart.yaml":                  "{apiVersion: v2, name: c, version: 1.0.0}",
		"values.yaml":                 defaults,
		"templates/a.yaml":            template,
		"charts/sub/Chart.yaml":       "{apiVersion: v2, name: sub, version: 1.0.0}",
		"charts/sub/file":             "of sub",
		"charts/sub/templates/a.yaml": `{{ .Values | toJson }} {{ .Files.Get "file" }} {{ .Chart.IsRoot }}`,
	} {
		files = append(files, &File{Name: name, Data: []byte(text)})
	}
	return files
}

func prepared(t *testing.T, major Major, template string, values map[string]any) *Prepared {
	t.Helper()
	p, err := major.Prepare(filesOf(template, "{unset: null}"), values)
	require.NoError(t, err)
	return p
}

func TestValuesAndLookupsReachTheTemplatesUnchanged(t *testing.T) {
	for _, major := range []Major{V3, V4} {
		files, err := prepared(t, major, `{{ .Values.whole }} {{ .Values.float }} {{ .Values.empty | toJson }} `+
			`{{ tpl .Values.text . }} {{ .Release.IsInstall }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion }} `+
			`{{ .Capabilities.APIVersions.Has "v1" }} {{ (lookup "v1" "ConfigMap" "ns" "a").metadata.generation }} `+
			`{{ lookup "v1" "ConfigMap" "ns" "b" }} {{ (lookup "v1" "ConfigMap" "" "").items | len }}`, map[string]any{
			"whole": int64(1000000), "float": 1e6, "text": "{{ .Release.Name }}",
			"empty": []any{[]any{}, map[string]any{}, "", nil}, "global": map[string]any{"a": "b"},
		}).Render(t.Context(), target, oneConfigMap)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{
			"c/templates/a.yaml":            `1000000 1e+06 [[],{},"",null] r true 1.0.0 v1.36.0 true 1000000 map[] 1`,
			"c/charts/sub/templates/a.yaml": `{"global":{"a":"b"}} of sub false`,
		}, files, major)
	}
}

func TestTheTwoVersionsRenderDifferently(t *testing.T) {
	const template = `{{ hasKey .Values "unset" }} {{ .Capabilities.HelmVersion.Version | trunc 2 }}`
	for major, want := range map[Major]string{V3: "true v3", V4: "false v4", 0: "false v4"} {
		files, err := prepared(t, major, template, nil).Render(t.Context(), target, oneConfigMap)
		require.NoError(t, err)
		assert.Equal(t, want, files["c/templates/a.yaml"])
	}

	_, err := prepared(t, V3, `{{ mustToYaml 1 }}`, nil).Render(t.Context(), target, oneConfigMap)
	require.ErrorContains(t, err, `function "mustToYaml" not defined`)
	_, err = prepared(t, V4, `{{ mustToYaml 1 }}`, nil).Render(t.Context(), target, oneConfigMap)
	require.NoError(t, err)

	newFormat := []*File{{Name: "Chart.yaml", Data: []byte("{apiVersion: v3, name: c, version: 1.0.0}")}}
	_, err = V3.Prepare(newFormat, nil)
	require.NoError(t, err)
	_, err = V4.Prepare(newFormat, nil)
	require.ErrorContains(t, err, "Helm 4 takes only v1 and v2")
}

func TestErrorsAreTheEngines(t *testing.T) {
	for template, want := range map[string]string{
		`{{ required "give a" .Values.a }}`: "execution error at (c/templates/a.yaml:1:3): give a",
		`{{ if }}`:                          "parse error at (c/templates/a.yaml:1)",
		`{{ lookup "v1" "Other" "" "" }}`:   "no such kind",
	} {
		_, err := prepared(t, Default, template, nil).Render(t.Context(), target, oneConfigMap)
		assert.ErrorContains(t, err, want)
	}
}

func TestAChartPastALimitIsRefused(t *testing.T) {
	for template, want := range map[string]string{
		`{{ tpl .Values.a . }}`: "chart c: templates nest past the limit of 16 MiB of stack; does .Values.a call tpl on itself?",
		`{{ define "x" }}{{ template "x" }}{{ end }}{{ template "x" }}`:   "templates nest past the limit",
		`{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}`: "nested reference name: x",
		`{{ repeat 2000000000 "x" | len }}`:                               "past the limit of 1 GiB of memory",
		`{{ repeat 70000000 "x" }}`:                                       "the output is past the limit of 64 MiB",
	} {
		p := prepared(t, Default, template, map[string]any{"a": "{{ tpl .Values.a . }}"})
		_, err := p.Render(t.Context(), target, oneConfigMap)
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 5000)
	}
}

func TestAnEndlessTemplateEndsWithItsDeadline(t *testing.T) {
	p := prepared(t, Default, `{{ range 9999999 }}{{ range 9999999 }}{{ end }}{{ end }}`, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := p.Render(ctx, target, oneConfigMap)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestTheChildNoticesThatItsParentIsGone(t *testing.T) {
	p := prepared(t, Default, `{{ (lookup "v1" "ConfigMap" "ns" "a").kind }}`, nil)
	asked := request{p.Major, p.Chart, pack(p.Values), target}
	childIn, in := io.Pipe()
	out, childOut := io.Pipe()
	orphaned := make(chan struct{})
	go func() { childOut.CloseWithError(serve(childIn, childOut, func() { close(orphaned) })) }()
	last, err := conversation{gob.NewEncoder(in), gob.NewDecoder(out)}.converse(t.Context(), asked, oneConfigMap)
	require.NoError(t, err)
	assert.Equal(t, "ConfigMap", last.Files["c/templates/a.yaml"])
	require.NoError(t, in.Close())
	<-orphaned
}
