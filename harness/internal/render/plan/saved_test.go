package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// rendered gives the chart's one object at each step, with the files in a folder of that name.
func rendered(t *testing.T, folder, text, values string) (objects []string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), folder)
	for name, content := range map[string]string{
		"s.yaml": text, "my values.yaml": values, "my chart/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
		"my chart/templates/c.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Values.a }}-{{ .Values.b }}-{{ .Capabilities.KubeVersion.Minor }}"}}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	scenarios, err := scenario.Load([]string{filepath.Join(dir, "s.yaml")}, nil, nil)
	require.NoError(t, err)
	p, err := Build(t.Context(), Input{Scenario: scenarios[0]}, Machine{Fetcher: &source.Fetcher{}})
	require.NoError(t, err)
	for _, stage := range p.Stages {
		objects = append(objects, stage.Releases[0].Objects[0].GetName())
	}
	return objects
}

func TestScenariosAndValuesAsPeopleSaveThem(t *testing.T) {
	const head = "apiVersion: rehearse/v1\nkind: Scenario\nname: s\n"
	const clean = head + `stack: {kubernetes: 1.30, app: {helm: {chart: my chart, valuesFiles: [my values.yaml]}}}
steps: [{upgrade: {app: {helm: {values: {b: two}}}}}]
`
	const values = "a: one\nb: one\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, files := range map[string][2]string{
		"clean":           {clean, values},
		"CRLF and BOM":    {windows(clean), windows(values)},
		"v1.30":           {strings.Replace(clean, "1.30", "v1.30", 1), values},
		"empty documents": {"---\n---\n" + clean + "---\n", "---\n# none\n---\n" + values + "---\n"},
		"two documents":   {clean, "a: one\nb: none\n---\nb: one\n"},
		"anchors": {head + `stack: {kubernetes: 1.30, app: {helm: &helm {chart: my chart, valuesFiles: [my values.yaml]}}}
steps: [{upgrade: {app: {helm: {<<: *helm, values: {b: two}}}}}]`, "a: &a one\nb: *a\n"},
		"JSON": {`{
	"apiVersion": "rehearse\/v1", "kind": "Scenario", "name": "s", "description": "\ud83d\ude00",
	"stack": {"kubernetes": 1.30, "app": {"helm": {"chart": "my chart", "valuesFiles": ["my values.yaml"]}}},
	"steps": [{"upgrade": {"app": {"helm": {"values": {"b": "two"}}}}}]
}`, "{\n\t\"a\": \"one\",\n\t\"b\": \"one\"\n}"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, []string{"one-one-30", "one-two-30"}, rendered(t, "my [2nd] copy, 100% #é", files[0], files[1]))
		})
	}
}
