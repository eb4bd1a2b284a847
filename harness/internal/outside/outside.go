// Package outside finds, for tests, the files that belong to other projects and so are not in this one.
package outside

import (
	"os"
	"path/filepath"
	"testing"
)

// Path gives a file under $REHEARSE_TESTDATA. Without that folder the test is skipped, or, where the
// folder is required, failed.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("REHEARSE_TESTDATA")
	if dir != "" {
		return filepath.Join(dir, name)
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("REHEARSE_TESTDATA is not set, and CI may not skip the test of %s", name)
	}
	t.Skipf("set REHEARSE_TESTDATA to a folder that holds %s", name)
	return ""
}
