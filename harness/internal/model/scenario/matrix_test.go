package scenario

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cellsOf gives each cell's name, and what its variables came to.
func cellsOf(t *testing.T, matrix string, set map[string]string, only ...string) (cells []string, err error) {
	t.Chdir(t.TempDir())
	text := head + "vars: {note: none}\ndescription: ${note}\nstack: {kubernetes: \"${k}\"}\nmatrix: " + matrix
	require.NoError(t, os.WriteFile("s.yaml", []byte(text), 0o600))
	scenarios, err := Load([]string{"s.yaml"}, set, nil, only...)
	for _, s := range scenarios {
		cells = append(cells, s.Name.Value+" "+s.Stack.Kubernetes.Version+" "+s.Description)
	}
	return cells, err
}

const twoAxes = "{k: [1.30, 1.31], cni: [a, b], exclude: [{k: 1.30, cni: b}], include: [{cni: b, note: added}, {k: 1.32, cni: a}]}"

func TestMatrix(t *testing.T) {
	cells, err := cellsOf(t, twoAxes, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"test_cni-a_k-1.30 1.30 none", "test_cni-a_k-1.31 1.31 none", "test_cni-b_k-1.31 1.31 added", "test_cni-a_k-1.32 1.32 none"}, cells)

	grown, err := cellsOf(t, "{cni: [c, a], k: [1.31, 1.30]}", nil)
	require.NoError(t, err)
	assert.Subset(t, grown, cells[:2], "a name outlasts a change to the matrix")

	pinned, err := cellsOf(t, twoAxes, map[string]string{"k": "1.34"})
	require.NoError(t, err)
	assert.Equal(t, []string{"test_cni-a_k-1.34 1.34 none", "test_cni-b_k-1.34 1.34 added"}, pinned)

	odd, err := cellsOf(t, "{k: [1.31], image: [a/b, 'a:b', ../c]}", nil)
	require.NoError(t, err)
	assert.Len(t, odd, 3, "values that differ only in what a name cannot hold")
	assert.NotContains(t, strings.Join(odd, ""), "/")
}

func TestOnly(t *testing.T) {
	for filters, want := range map[string]int{"test": 4, "test_cni-a_k-1.31": 1, "k-1.31": 2, "k=1.3*,cni=a": 3, "k=1.30 cni=b": 2} {
		cells, err := cellsOf(t, twoAxes, nil, strings.Fields(filters)...)
		require.NoError(t, err)
		assert.Len(t, cells, want, filters)
	}
	_, err := cellsOf(t, twoAxes, nil, "k=1.31", "k=1.3")
	assert.ErrorContains(t, err, "--only k=1.3 selects no scenario")
}

func TestRefusedMatrices(t *testing.T) {
	ten := "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	for matrix, want := range map[string]string{
		"{k: []}":                           `s.yaml:7: the matrix gives "k" no values`,
		"{k: [1.30], exclude: [{k: 1.3}]}":  `k is never "1.3"`,
		"{k: [1.30], exclude: [{kk: 1.3}]}": `no variable "kk"`,
		"{k: [1.30], exclude: [{k: 1.30}]}": "no cell left",
		"{k: [1.30, 1.30]}":                 "test_k-1.30",
		"[1.30]":                            "s.yaml:7",
		strings.ReplaceAll("{k: X, a: X, b: X, c: X, d: X, e: X, f: X, g: X, h: X}", "X", ten): "past the limit of 256 cells",
	} {
		_, err := cellsOf(t, matrix, nil)
		assert.ErrorContains(t, err, want, matrix)
	}
}
