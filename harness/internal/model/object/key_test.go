package object

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoOtherPackageBuildsAKey(t *testing.T) {
	read := 0
	err := filepath.WalkDir("../../..", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		text, err := os.ReadFile(file)
		assert.NotRegexp(t, `[^\]](object|evidence)\.Key\{[^}]`, string(text), "%s: use Object.Key or Ref.In", file)
		read++
		return err
	})
	require.NoError(t, err)
	assert.Greater(t, read, 100)
}
