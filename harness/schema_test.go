package harness

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, files, pattern)
	return files
}

func TestSchemaIsCurrentAndAdmitsEveryScenario(t *testing.T) {
	const file = "../docs/scenario.schema.json"
	text, err := scenario.Schema(component.All())
	require.NoError(t, err)
	shipped, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, string(text), string(shipped), "run make schema")

	schema := jsonschema.NewCompiler().MustCompile(file)
	validate := func(text []byte) error {
		data, err := yaml.YAMLToJSON(text)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	for _, file := range slices.Concat(
		glob(t, "../scenarios/*/*.yaml"), glob(t, "../scenarios/lab/*/*.yaml"), glob(t, "../fixtures/scenarios/*.yaml"), glob(t, "cmd/rehearse/first/scenario.yaml"),
	) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NoError(t, validate(text), file)
	}
	const head = "apiVersion: rehearse/v1\nkind: Scenario\nname: test\n"
	assert.NoError(t, validate([]byte(head+"stack: {}\nsteps: [{upgrade: {app: null, b: {helm: {release: null}}}}]")))
	assert.Error(t, validate([]byte(head+"stack: {app: {manifest: a.yaml}}")))
	assert.Error(t, validate([]byte(head+"stack: {calico: {version: 3.30.3, with: {preflight: true}}}")))
}
