package imagecache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOtherPeoplesFilesStay(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"holiday.jpg", "sha256-notes", "locks/door.txt", "tags/list.txt"} {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, os.WriteFile(file, nil, 0o600))
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-2*unusedLife)))
		openStore(dir).close()
		assert.FileExists(t, file)
	}
}
