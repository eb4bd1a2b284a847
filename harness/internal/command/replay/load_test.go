package replay

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

func packed(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func holding(t *testing.T, name, text string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return dir
}

const minimal = `{"apiVersion": "rehearse/v1", "scenario": "a"}`

func TestEvidenceMayBePacked(t *testing.T) {
	all, err := load(holding(t, evidence.PackedFile, packed(t, minimal)))
	require.NoError(t, err)
	require.Len(t, all.runs, 1)
	assert.Equal(t, "a", all.runs[0].run.Scenario)
}

func TestBadEvidenceIsBadInput(t *testing.T) {
	for want, dir := range map[string]string{
		"no evidence.json":                t.TempDir(),
		`its apiVersion is "rehearse/v9"`: holding(t, evidence.File, `{"apiVersion": "rehearse/v9", "steps": 1}`),
		`its apiVersion is ""`:            holding(t, evidence.File, `null`),
		"not a run's evidence: json":      holding(t, evidence.File, `{"apiVersion": "rehearse/v1", "steps": 1}`),
		"names no scenario":               holding(t, evidence.File, `{"apiVersion": "rehearse/v1"}`),
		"unpacking it":                    holding(t, evidence.PackedFile, minimal),
		"unexpected EOF":                  holding(t, evidence.PackedFile, packed(t, minimal)[:30]),
	} {
		_, err := evidence.Load(dir)
		var problems input.Problems
		require.ErrorAs(t, err, &problems)
		assert.ErrorContains(t, err, want)
	}
}

func TestAScenarioReplacesOnlyItsOwnMatchers(t *testing.T) {
	file := filepath.Join(holding(t, "s.yaml", `apiVersion: rehearse/v1
kind: Scenario
name: s
matrix: {verb: [get, list]}
stack: {kubernetes: 1.31}
allow: [{kind: denial, verb: "${verb}", reason: new}]
expect: [{kind: unhealthy}]
`), "s.yaml")
	saved := func(name string) savedRun {
		return savedRun{run: &evidence.Run{Scenario: name, Allow: []finding.Matcher{
			{Pos: input.Pos{File: "s.yaml", Line: 9}, Reason: "old"}, {Reason: "built in"},
		}}}
	}
	cell, variant, other := saved("s_verb-list"), saved("s_verb-get.with-fix"), saved("other")
	require.NoError(t, replaceMatchers([]savedRun{cell, variant, other}, file, nil))
	require.Len(t, cell.run.Allow, 2)
	assert.Equal(t, "list", *cell.run.Allow[0].Verb)
	assert.Equal(t, "built in", cell.run.Allow[1].Reason)
	assert.Len(t, cell.run.Expect, 1)
	assert.Equal(t, "get", *variant.run.Allow[0].Verb)
	assert.Empty(t, variant.run.Expect)
	assert.Equal(t, saved("other"), other)

	require.ErrorContains(t, replaceMatchers([]savedRun{other}, file, nil), "pick one with --set")
	require.NoError(t, replaceMatchers([]savedRun{other}, file, map[string]string{"verb": "get"}))
	assert.Equal(t, "get", *other.run.Allow[0].Verb)
}
