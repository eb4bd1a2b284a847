// Package outside finds, for tests, the files that belong to other projects and so are not in this one.
package outside

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Path gives a file under $REHEARSE_TESTDATA. Without that folder the test is skipped. In CI it fails
// instead, unless the variable is "none", which says that the folder is known to be absent.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("REHEARSE_TESTDATA")
	if dir == "" && os.Getenv("CI") != "" {
		t.Fatalf("REHEARSE_TESTDATA is not set, and CI may not skip the test of %s", name)
	} else if dir == "" || dir == "none" {
		t.Skipf("set REHEARSE_TESTDATA to a folder that holds %s", name)
	}
	return filepath.Join(dir, name)
}

// Unpacked gives the text of a gzipped file there.
func Unpacked(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.Open(Path(t, name))
	require.NoError(t, err)
	defer file.Close()
	packed, err := gzip.NewReader(file)
	require.NoError(t, err)
	text, err := io.ReadAll(packed)
	require.NoError(t, err)
	return text
}
