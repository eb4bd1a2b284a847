package kind

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnArchiveIsMadeOnceAndReplacesItsOlderVersions(t *testing.T) {
	c, made := &Cluster{archives: t.TempDir()}, 0
	get := func(what, version string) string {
		name, err := c.archive(what, version, func(io.Writer) error { made++; return nil })
		require.NoError(t, err)
		return name
	}
	_, err := c.archive("app", "1", func(io.Writer) error { return errors.New("cut short") })
	require.Error(t, err)
	assert.Equal(t, get("app", "1"), get("app", "1"))
	assert.Equal(t, 1, made, "half an archive is not kept, and a whole one is")
	want := []string{get("other", "1"), get("app", "2")}
	entries, err := os.ReadDir(c.archives)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	assert.ElementsMatch(t, want, []string{entries[0].Name(), entries[1].Name()})
}

func TestOnlyOurOwnUnusedArchivesAreDeleted(t *testing.T) {
	c, empty := &Cluster{archives: t.TempDir()}, func(io.Writer) error { return nil }
	name, err := c.archive("unused", "1", empty)
	require.NoError(t, err)
	unused, others := filepath.Join(c.archives, name), filepath.Join(c.archives, "holiday.jpg")
	for _, file := range []string{unused, others} {
		require.NoError(t, os.WriteFile(file, nil, 0o600))
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-2*archiveLife)))
	}
	_, err = c.archive("new", "1", empty)
	require.NoError(t, err)
	assert.NoFileExists(t, unused)
	assert.FileExists(t, others)
}
