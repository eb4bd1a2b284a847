package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

func testedChart(t *testing.T) {
	repository(t, chart("app"), files{
		"app/templates/worker.yaml": "{{ if .Values.worker }}\n" + deployment("", "worker", "worker:1") + "\n{{ end }}",
		"app/templates/off.yaml":    "{{ if .Values.never }}\n" + deployment("", "never", "never:1") + "\n{{ end }}",
		"app/ci/worker-values.yaml": "worker: true",
		"app/ci/zone-values.yaml":   "zone: north",
	})
}

func cellsOf(t *testing.T, only ...string) (names []string, first *suite.Scenario, err error) {
	all, err := suite.Load(t.Context(), []string{"app"}, suite.LoadOptions{Base: "HEAD", Mirror: t.TempDir()}, suite.Selection{Only: only})
	if err != nil {
		return nil, nil, err
	}
	for _, s := range all.Scenarios {
		names = append(names, s.Plan.Scenario.Name.Value)
	}
	return names, all.Scenarios[0], nil
}

func TestAChartHasACellForEachFileOfValuesWhoseOutputChanges(t *testing.T) {
	testedChart(t)
	for _, c := range []struct {
		file, old, next, state string
		cells                  []string
	}{
		{"app/templates/worker.yaml", "worker:1", "worker:2", "rehearsed", []string{"app.worker-values"}},
		{"app/ci/zone-values.yaml", "north", "south", "rehearsed", []string{"app.zone-values"}},
		{"app/ci/zone-values.yaml", "north", "north # cold", "harmless", []string{"app"}},
		{"app/values.yaml", "1", "2", "rehearsed", []string{"app.defaults", "app.worker-values", "app.zone-values"}},
	} {
		replace(t, c.file, c.old, c.next)
		names, first, err := cellsOf(t)
		require.NoError(t, err, c.file)
		assert.Equal(t, c.cells, names)
		assert.EqualValues(t, c.state, statesIn(first)[c.file])
		assert.Equal(t, c.state == "harmless", first.NoChange())
		replace(t, c.file, c.next, c.old)
	}
}

func TestATemplateThatNoCellRendersIsStillNotCovered(t *testing.T) {
	testedChart(t)
	replace(t, "app/templates/worker.yaml", "worker:1", "worker:2")
	replace(t, "app/templates/off.yaml", "never:1", "never:2")
	_, _, err := cellsOf(t)
	require.ErrorContains(t, err, "off.yaml changes lines that nothing renders")
	assert.NotContains(t, err.Error(), "worker.yaml")

	// A new file is for both sides, since nobody upgrades from the defaults to a test's values.
	files{"app/ci/never-values.yaml": "never: true"}.write(t)
	git(t, "add", "--all")
	names, first, err := cellsOf(t, "app.never-values")
	require.NoError(t, err)
	assert.Equal(t, []string{"app.never-values"}, names)
	assert.Contains(t, rendered(t, first.Plan.Stages[0].Releases[0]), "never:1")
	assert.Contains(t, said(first), "not rehearsed with ci/worker-values.yaml")
}

func TestValuesThatOnlyTheNewChartRefusesAreAFault(t *testing.T) {
	testedChart(t)
	commit(t, files{"app/templates/needs.yaml": `{{ if not (or .Values.worker .Values.zone) }}{{ fail "give values" }}{{ end }}`})
	replace(t, "app/values.yaml", "1", "2")
	names, first, err := cellsOf(t)
	require.NoError(t, err)
	assert.Equal(t, []string{"app.worker-values", "app.zone-values"}, names)
	assert.Contains(t, said(first), "not rehearsed with its default values")

	replace(t, "app/templates/needs.yaml", ".Values.zone", "false")
	_, _, err = cellsOf(t)
	assert.ErrorContains(t, err, "with ci/zone-values.yaml: ")
}
