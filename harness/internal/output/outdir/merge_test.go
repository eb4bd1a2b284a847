package outdir

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// shard writes the report of one of three shards, which share the scenarios a and b.
func shard(t *testing.T, index int, results ...result.Scenario) string {
	dir := t.TempDir()
	require.NoError(t, Write(dir, result.Report{
		APIVersion: scenario.APIVersion, Shard: result.Shard{Index: index, Of: 3}, Scenarios: results,
		Planned: []result.Planned{{Name: "a", Shard: result.Shard{Index: 1, Of: 3}}, {Name: "b", Shard: result.Shard{Index: 2, Of: 3}}},
	}.Completed()))
	return dir
}

func TestMergeIsGreenOnlyWhenWhole(t *testing.T) {
	a, b, empty := shard(t, 1, result.Scenario{Name: "a", Verdict: finding.Pass}), shard(t, 2, result.Scenario{Name: "b", Verdict: finding.Pass}), shard(t, 3)
	for want, dirs := range map[string][]string{
		"2 pass, 0 fail, 0 error":                       {b, empty, a, a},
		"1 pass, 0 fail, 1 error; shard 2/3 is missing": {a, empty},
		"2 pass, 0 fail, 0 error; shard 3/3 is missing": {a, b},
		"1 pass, 0 fail, 1 error":                       {a, shard(t, 2), empty}, // killed before its result
	} {
		m, err := Merge(dirs, "")
		require.NoError(t, err)
		assert.Equal(t, want, m.Tally())
		assert.Equal(t, want == "2 pass, 0 fail, 0 error", m.ExitCode() == finding.ExitPass, want)

		out := t.TempDir()
		require.NoError(t, Write(out, m.Report))
		again, err := Merge([]string{out}, "")
		require.NoError(t, err)
		assert.Equal(t, want, again.Tally(), "when it is written again")
	}
}

func TestMergeRefuses(t *testing.T) {
	holding := func(text string) string {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, report.JSONFile), []byte(text), 0o600))
		return dir
	}
	a := shard(t, 1, result.Scenario{Name: "a", Verdict: finding.Pass})
	for want, other := range map[string]string{
		"a has a result in":      shard(t, 1, result.Scenario{Name: "a", Verdict: finding.Fail}),
		"no report.json":         t.TempDir(),
		"unexpected end of JSON": holding(`{"apiVersion": `),
		`"rehearse/v9"`:          holding(`{"apiVersion": "rehearse/v9"}`),
		"not of the same run":    holding(`{"apiVersion": "rehearse/v1", "shard": {"index": 2, "of": 2}}`),
	} {
		_, err := Merge([]string{a, other}, "")
		assert.ErrorContains(t, err, want)
	}
}

func TestAMergeOfShardsNeverStandsInForThem(t *testing.T) {
	// The first release did not say where a merged result came from.
	for _, released := range []bool{false, true} {
		dir := t.TempDir()
		put := func(index int, results ...result.Scenario) {
			to := filepath.Join(dir, strconv.Itoa(index))
			require.NoError(t, os.RemoveAll(to))
			require.NoError(t, os.Rename(shard(t, index, results...), to))
		}
		merge := func() string {
			m, err := Merge([]string{dir}, dir)
			require.NoError(t, err)
			for i := 0; released && i < len(m.Scenarios); i++ {
				m.Scenarios[i].MergedFrom = ""
			}
			require.NoError(t, m.Save(dir))
			return m.Tally()
		}
		put(1, result.Scenario{Name: "a", Verdict: finding.Pass})
		put(2, result.Scenario{Name: "b", Verdict: finding.Pass})
		put(3)
		assert.Equal(t, "2 pass, 0 fail, 0 error", merge())
		put(2, result.Scenario{Name: "b", Verdict: finding.Fail})
		assert.Equal(t, "1 pass, 1 fail, 0 error", merge())
		put(1) // killed before its result
		assert.Equal(t, "0 pass, 1 fail, 1 error", merge())
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "2")))
		assert.Contains(t, merge(), "shard 2/3 is missing")
	}
}

func TestMergeKeepsAScenarioThatWasNotRun(t *testing.T) {
	dir := t.TempDir()
	results := []result.Scenario{{Name: "a", Verdict: finding.Pass}, {Name: "b", Verdict: finding.Error, NotRun: true}}
	require.NoError(t, Write(dir, result.Report{APIVersion: scenario.APIVersion, Scenarios: results}))
	m, err := Merge([]string{dir}, "")
	require.NoError(t, err)
	assert.Equal(t, "1 pass, 0 fail, 1 error", m.Tally())
}

func TestTwoPartialMergesMakeAWholeOne(t *testing.T) {
	partial := func(dirs ...string) string {
		out := t.TempDir()
		m, err := Merge(dirs, out)
		require.NoError(t, err)
		require.Equal(t, finding.ExitCannotSay, m.ExitCode())
		require.NoError(t, m.Save(out))
		return out
	}
	a := partial(shard(t, 1, result.Scenario{Name: "a", Verdict: finding.Pass}))
	b := partial(shard(t, 2, result.Scenario{Name: "b", Verdict: finding.Pass}), shard(t, 3))
	m, err := Merge([]string{a, b}, "")
	require.NoError(t, err)
	assert.Equal(t, "2 pass, 0 fail, 0 error", m.Tally())
}

func TestEvidenceWhoseReportIsLostIsNotGreen(t *testing.T) {
	dir := t.TempDir()
	passed := []result.Scenario{{Name: "a", Verdict: finding.Pass}}
	require.NoError(t, Write(filepath.Join(dir, "1"), result.Report{APIVersion: scenario.APIVersion, Scenarios: passed}))
	require.NoError(t, WriteFile(filepath.Join(dir, "2/b/evidence.json"), []byte(`{"apiVersion": "rehearse/v1"}`)))
	m, err := Merge([]string{dir}, "")
	require.NoError(t, err)
	assert.Equal(t, "1 pass, 0 fail, 1 error", m.Tally())
}
