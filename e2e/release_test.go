//go:build e2e && release

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestInstall needs the archives of make dist. It installs what is committed.
func TestInstall(t *testing.T) {
	archives, _ := filepath.Glob("dist/rehearse_*_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz")
	require.Len(t, archives, 1)
	for name, script := range map[string]string{
		"from an archive": `tar -xf "$ARCHIVE" && test -f LICENSE && test -f completions/rehearse.bash`,
		// The flag is Go's default, which a machine's settings may turn off. The version comes from it.
		"from a clone": `git clone --quiet "file://$REPOSITORY" clone && GOBIN=$PWD go -C clone install -buildvcs=auto ./harness/cmd/rehearse && rm -rf clone`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := user{T: t, dir: t.TempDir()}
			install := exec.CommandContext(interrupted, "sh", "-c", script)
			install.Dir, install.Env = u.dir, append(os.Environ(), "ARCHIVE="+inRepository(t, archives[0]), "REPOSITORY="+inRepository(t, "."))
			output, err := install.CombinedOutput()
			require.NoError(t, err, string(output))

			u.binary = u.path("rehearse")
			assert.Regexp(t, `^rehearse v?\d`, u.says(0, "version"))
			u.says(0, "init", "first")
			assert.Contains(t, u.says(0, "run", "first"), "PASS  first")
		})
	}
}
