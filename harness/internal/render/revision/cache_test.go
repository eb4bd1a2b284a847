package revision

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyOurOwnUnusedCopiesAreDeleted(t *testing.T) {
	root, empty := t.TempDir(), func(string) error { return nil }
	unused, err := Cache(root).Folder("unused", empty)
	require.NoError(t, err)
	others := []string{filepath.Join(root, "thesis"), filepath.Join(root, "partial-1"), filepath.Join(root, "rehearse-notes")}
	for _, dir := range append(others, unused) {
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-2*keepUnused)))
	}
	_, err = Cache(root).Folder("new", empty)
	require.NoError(t, err)
	assert.NoDirExists(t, unused)
	for _, dir := range others {
		assert.DirExists(t, dir)
	}
}
