package scenario

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Any text gives scenarios with names that are safe as folders, or problems that name the file.
func FuzzLoad(f *testing.F) {
	f.Add(full)
	f.Add(head + "stack: {kubernetes: \"${k}\"}\nvars: {a: &a [1], b: *a}\nmatrix: " + twoAxes)
	f.Add(head + "stack: {kubernetes: 1.31}\nsteps: [{wait: {kind: Pod, name: a, jsonPath: '{.a}'}}, {run: [a]}]\nexpect: [{<<: {kind: denial}, step: 1}]")
	file := filepath.Join(f.TempDir(), "s.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		scenarios, err := Load([]string{file}, nil, nil)
		if err != nil {
			require.ErrorContains(t, err, "s.yaml")
			return
		}
		require.NotEmpty(t, scenarios)
		for _, s := range scenarios {
			require.True(t, filepath.IsLocal(s.Name.Value) && filepath.Base(s.Name.Value) == s.Name.Value, s.Name.Value)
		}
	})
}
