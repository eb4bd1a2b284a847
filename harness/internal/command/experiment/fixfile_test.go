package experiment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestAnEarlierFixIsRemovedUnlessTheUserMadeItTheirOwn(t *testing.T) {
	g := someGrants()
	g.deny("get", "configmaps", "shop", "state")
	g.deny("list", "pods", "", "")
	g.add(rbac.Call{Subject: "alice", Verb: "get", NonResourceURL: "/metrics"}, rbac.Authorizer, "")
	file, ours := filepath.Join(t.TempDir(), fixFile), rbac.Manifest(g.objects())

	require.NoError(t, os.WriteFile(file, ours, 0o600))
	require.NoError(t, removeEarlierFix(file))
	assert.NoFileExists(t, file)

	require.NoError(t, os.WriteFile(file, append(ours, "# reviewed\n"...), 0o600))
	require.ErrorContains(t, removeEarlierFix(file), "rehearse did not write this")
	assert.FileExists(t, file)
}
