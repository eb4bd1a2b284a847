package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVariablesAndMatricesPastALimitAreRefused(t *testing.T) {
	numbered := func(count int, format string) string {
		var out strings.Builder
		for i := range count {
			fmt.Fprintf(&out, format, i+1, i)
		}
		return out.String()
	}
	mebibyte := "vars:\n  v0: x\n" + numbered(20, "  v%d: ${v%d}${v%[2]d}\n")
	cells := "matrix:\n  a: [" + numbered(250, "%[1]d, ") + "]\n"
	for _, c := range []struct{ text, want string }{
		{mebibyte + "  big: ${v20}${v20}${v20}${v20}${v20}\n", "s.yaml:28: with its variables, this value is past the limit of 4 MiB"},
		{mebibyte + numbered(70, "  copy%[1]d: ${v20}\n"), "past the limit of 64 MiB"},
		{mebibyte + cells, "past the limit of 64 MiB"},
		{"matrix:\n" + numbered(101, "  a%[1]d: [1]\n"), "past the limit of 100 variables or 5000 values"},
		{"matrix:\n  include:\n" + numbered(2000, "  - a: %[1]d\n"), "past the limit of 100 variables or 5000 values"},
		{cells + "vars:\n  list: [" + strings.Repeat("1, ", 9000) + "]\n", "once for each of 250 cells, are past the limit of 2000000"},
	} {
		file := filepath.Join(t.TempDir(), "s.yaml")
		const head = "apiVersion: rehearse/v1\nkind: Scenario\nname: s\nstack: {kubernetes: 1.31, app: {manifests: [m.yaml]}}\nsteps: [{restart: app}]\n"
		require.NoError(t, os.WriteFile(file, []byte(head+c.text), 0o600))
		_, err := Load([]string{file}, nil, nil)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "\n", "one cause is one problem")
	}
}
