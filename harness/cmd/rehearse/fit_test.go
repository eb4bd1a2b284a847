package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListSaysHowEachReleaseIsInstalled(t *testing.T) {
	fleet := t.TempDir()
	require.NoError(t, os.CopyFS(fleet, os.DirFS("../../../fixtures/unfit")))
	t.Chdir(fleet)
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.test commit -m old"} {
		output, err := exec.CommandContext(t.Context(), "git", strings.Fields(args)...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	misspelt := strings.Replace(read(t, "shop/shop.yaml"), "key: password", "key: pasword", 1)
	require.NoError(t, os.WriteFile("shop/shop.yaml", []byte(misspelt), 0o600))

	flags := []string{"--base=HEAD", "--only=shop", "--only=vault", "--apply-only=vault"}
	table := exits(t, 0, append([]string{"list", "cluster"}, flags...)...)
	assert.Regexp(t, `storage .* only its CRDs and classes`, table)
	assert.Regexp(t, `vault .* applied, not started`, table)
	assert.Contains(t, table, "StorageClass replicated → kind's own storage")
	assert.Contains(t, table, "no stand-in: the key pasword of Secret shop/database (in shop)")
	assert.NotContains(t, table, "absent.test", "no image of either is pulled")

	exits(t, 0, append([]string{"init", "cluster", "rehearsal", "--no-fit"}, flags...)...)
	written := listedOne(t, "rehearsal")
	assert.Empty(t, written.Adapted)
	require.Len(t, written.NotStarted, 1)
	assert.True(t, written.NotStarted[0].Accepted)
}
