// Package own finds, for tests, the files in harness/testdata that several packages read.
package own

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// testdata is found before any test changes its working folder.
var testdata = func() string {
	dir, _ := os.Getwd() // a wrong folder fails each test that reads from it
	for filepath.Base(dir) != "harness" && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, "testdata")
}()

// Case gives an input that was written for the tests.
func Case(name string) string { return filepath.Join(testdata, "cases", name) }

// Released unpacks the reports and the evidence that each released version wrote. It gives a path under those,
// which starts with the version's commit.
func Released(t testing.TB, name string) string {
	t.Helper()
	archives, err := filepath.Glob(filepath.Join(testdata, "released", "*.zip"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	dir := t.TempDir()
	for _, file := range archives {
		archive, err := zip.OpenReader(file)
		require.NoError(t, err)
		commit := strings.TrimSuffix(filepath.Base(file), ".zip")
		require.NoError(t, os.CopyFS(filepath.Join(dir, commit), archive))
		require.NoError(t, archive.Close())
	}
	return filepath.Join(dir, name)
}
