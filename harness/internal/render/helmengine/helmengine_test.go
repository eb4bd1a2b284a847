package helmengine

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/fake"
)

// oneConfigMap is a cluster that holds ns/a, and knows no other kind.
type oneConfigMap struct{}

func (oneConfigMap) GetClientFor(_, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	if kind != "ConfigMap" {
		return nil, false, errors.New("no such kind")
	}
	return fake.NewSimpleDynamicClient(runtime.NewScheme(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"namespace": "ns", "name": "a", "generation": int64(1000000)},
	}}).Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}), true, nil
}

func chartOf(t *testing.T, template string, values map[string]any) (*chart.Chart, chartutil.Values) {
	t.Helper()
	named := func(name, text string) *chart.Chart {
		return &chart.Chart{
			Metadata:  &chart.Metadata{Name: name, Version: "1.0.0"},
			Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte(text)}},
			Files:     []*chart.File{{Name: "file", Data: []byte("of " + name)}},
		}
	}
	c := named("c", template)
	c.AddDependency(named("sub", `{{ .Values | toJson }} {{ .Files.Get "file" }} {{ .Chart.IsRoot }} {{ .Template.Name }}`))
	scope, err := chartutil.ToRenderValues(c, values, chartutil.ReleaseOptions{Name: "r", Revision: 1}, nil)
	require.NoError(t, err)
	return c, scope
}

func TestOutputIsTheEngines(t *testing.T) {
	c, scope := chartOf(t, `
{{ .Values | toYaml }} {{ .Values.whole }} {{ .Values.float }} {{ typeOf .Values }} {{ tpl .Values.text . }}
{{ .Release }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "v1" }} {{ .Capabilities.HelmVersion }}
{{ lookup "v1" "ConfigMap" "ns" "a" }} {{ lookup "v1" "ConfigMap" "ns" "b" }} {{ (lookup "v1" "ConfigMap" "" "").items }}
{{ (lookup "v1" "ConfigMap" "other" "").items | toJson }}`, map[string]any{
		"whole": int64(1000000), "float": 1e6, "zero": 0.0, "off": false, "text": "{{ .Release.Name }}", "none": nil,
		"empty": []any{[]any{}, map[string]any{}, "", nil}, "global": map[string]any{"a": "b"},
	})
	want, err := engine.RenderWithClientProvider(c, scope, oneConfigMap{})
	require.NoError(t, err)
	got, err := Render(t.Context(), c, scope, oneConfigMap{})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestErrorsAreTheEngines(t *testing.T) {
	for _, template := range []string{`{{ required "give a" .Values.a }}`, `{{ if }}`, `{{ lookup "v1" "Other" "" "" }}`} {
		c, scope := chartOf(t, template, nil)
		_, want := engine.RenderWithClientProvider(c, scope, oneConfigMap{})
		require.Error(t, want)
		_, err := Render(t.Context(), c, scope, oneConfigMap{})
		assert.EqualError(t, err, want.Error())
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
		c, scope := chartOf(t, template, map[string]any{"a": "{{ tpl .Values.a . }}"})
		_, err := Render(t.Context(), c, scope, oneConfigMap{})
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 5000)
	}
}

func TestAnEndlessTemplateEndsWithItsDeadline(t *testing.T) {
	c, scope := chartOf(t, `{{ range 9999999 }}{{ range 9999999 }}{{ end }}{{ end }}`, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := Render(ctx, c, scope, oneConfigMap{})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestTheChildNoticesThatItsParentIsGone(t *testing.T) {
	asked, err := newRequest(chartOf(t, `{{ (lookup "v1" "ConfigMap" "ns" "a").kind }}`, nil))
	require.NoError(t, err)
	childIn, in := io.Pipe()
	out, childOut := io.Pipe()
	orphaned := make(chan struct{})
	go func() { childOut.CloseWithError(serve(childIn, childOut, func() {}, func() { close(orphaned) })) }()
	last, err := converse(t.Context(), asked, gob.NewEncoder(in), gob.NewDecoder(out), oneConfigMap{})
	require.NoError(t, err)
	assert.Equal(t, "ConfigMap", last.Files["c/templates/a.yaml"])
	require.NoError(t, in.Close())
	<-orphaned
}
