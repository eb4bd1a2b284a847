package suite

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// workspace has a matrix of three cells, each of which renames a role, and no container engine.
func workspace(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	role := func(name string) *fstest.MapFile {
		text := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + name + "}}"
		return &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"old.yaml": role("old"), "new.yaml": role("new"),
		"s.yaml": {Data: []byte(`apiVersion: rehearse/v1
kind: Scenario
name: s
vars: {note: none}
matrix: {to: [c, a, b]}
stack: {kubernetes: 1.31, app: {manifests: [old.yaml]}}
steps: [{upgrade: {app: {manifests: [new.yaml]}}}]
expect: [{kind: denial}]
`)},
	}))
}

func TestShardsShareOutTheCellsByName(t *testing.T) {
	workspace(t)
	for index, want := range map[int][]string{1: {"s_to-a", "s_to-c"}, 2: {"s_to-b"}} {
		shard := result.Shard{Index: index, Of: 2}
		loaded, err := Load(t.Context(), []string{"."}, LoadOptions{}, Selection{Shard: shard})
		require.NoError(t, err)
		var names []string
		for _, s := range loaded.Scenarios {
			names = append(names, s.Plan.Scenario.Name.Value)
		}
		assert.ElementsMatch(t, want, names)
		assert.Len(t, loaded.Planned, 3, "each shard knows of every cell")
	}
	_, err := One(t.Context(), "s.yaml", LoadOptions{}, nil)
	assert.ErrorContains(t, err, "there are 3; pick one")
}

func TestAResultSaysHowToRunItAgain(t *testing.T) {
	workspace(t)
	options := LoadOptions{Set: map[string]string{"note": "two words"}, Mirror: "."}
	s, err := One(t.Context(), "s.yaml", options, []string{"to=b"})
	require.NoError(t, err)
	result := s.RunWithRetries(t.Context(), RunOptions{Strict: true}, 2)
	assert.Equal(t, finding.Error, result.Verdict)
	assert.Equal(t, "rehearse run s.yaml --only s_to-b --set 'note=two words' --mirror . --strict", result.Rerun)
	assert.Equal(t, map[string]string{"to": "b"}, result.Matrix)
	require.Len(t, result.Attempts, 2)
	assert.FileExists(t, DefaultOut+"/s_to-b.attempt-2/evidence.json")

	variant, err := s.Vary(t.Context(), "with-fix", s.Plan.Again())
	require.NoError(t, err)
	result, seen := variant.Run(t.Context(), RunOptions{}, nil)
	assert.Equal(t, "s_to-b.with-fix", result.Name)
	assert.Empty(t, result.Rerun, "no command repeats a variant")
	assert.Empty(t, seen.Expect)
}

func TestASideMayBeAScenarioAfterAStep(t *testing.T) {
	workspace(t)
	machine, err := Open(LoadOptions{Set: map[string]string{"to": "a"}})
	require.NoError(t, err)
	for side, want := range map[string]string{"s.yaml@0": "old", "s.yaml@1": "new", "s.yaml": "new"} {
		both, err := machine.Between(t.Context(), "s.yaml@0", side, Sides{})
		require.NoError(t, err)
		objects := both.Plan.RBAC(1)
		require.Len(t, objects, 1)
		assert.Equal(t, want, objects[0].Name.Name, side)
	}
	_, err = machine.Between(t.Context(), "s.yaml@0", "s.yaml@2", Sides{})
	assert.ErrorContains(t, err, "it has steps 0 to 1, not 2")
}
