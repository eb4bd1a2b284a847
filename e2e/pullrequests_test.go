//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

var traefikImages = []string{"node-1.31", "docker.io/traefik:v3.0.0", "docker.io/traefik:v3.6.12"}

// maintainer is a user whose folder "fleet" is a Git repository, with one commit that holds only a copy of dir.
func maintainer(t *testing.T, dir string) user {
	u := newUser(t)
	require.NoError(t, os.CopyFS(u.path("fleet"), os.DirFS(dir)))
	for _, args := range []string{"init", "add --all", "-c user.name=test -c user.email=test@example.test commit --message=base"} {
		output, err := exec.CommandContext(interrupted, "git", append([]string{"-C", u.path("fleet")}, strings.Fields(args)...)...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	return u
}

func (u user) replace(file, old, next string) {
	require.Contains(u, u.read(file), old)
	u.write(file, strings.ReplaceAll(u.read(file), old, next))
}

func (u user) sinceBase(code int, command string, flags ...string) string {
	u.Helper()
	return u.says(code, append([]string{command, "fleet", "--base=HEAD", "--mirror=" + os.Getenv("REHEARSE_MIRROR")}, flags...)...)
}

// traefikCase gives the folder of a pull request that takes Traefik's chart from 28.0.0 to 39.0.7.
func traefikCase(t *testing.T, name string) string {
	dir := os.Getenv("REHEARSE_TESTDATA")
	if dir == "" || dir == "none" {
		tally.skip(t.Name() + ": REHEARSE_TESTDATA is not set")
		t.Skip("not run: set REHEARSE_TESTDATA to a folder that holds cases/inputs/" + name)
	}
	requireImages(t, t.Name(), traefikImages)
	return filepath.Join(dir, "cases", "inputs", name)
}

func titles(r harness.Result) (all []string) {
	for _, step := range r.Steps {
		all = append(all, step.Title)
	}
	return all
}

func TestPullRequestOfTraefikAndBack(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"flux-pr", "argo-pr"} {
		t.Run(name, func(t *testing.T) {
			dir := traefikCase(t, name)
			u := maintainer(t, filepath.Join(dir, "old"))
			next, err := os.ReadFile(filepath.Join(dir, "new", "traefik.yaml"))
			require.NoError(t, err)
			u.write("fleet/traefik.yaml", string(next))

			u.sinceBase(0, "run", "--rollback")
			result := u.result()
			assert.Equal(t, []string{"starting stack", "upgrade traefik 28.0.0 → 39.0.7", "rollback traefik 39.0.7 → 28.0.0"}, titles(result))
			assert.Contains(t, result.Images, "docker.io/traefik:v3.0.0")
			assert.Contains(t, result.Images, "docker.io/traefik:v3.6.12")
		})
	}
}

func TestPullRequestOfTraefiksImageAloneIsFixed(t *testing.T) {
	u := maintainer(t, filepath.Join(traefikCase(t, "flux-pr"), "old"))
	u.replace("fleet/traefik.yaml", "values: {", "values: {image: {tag: v3.6.12}, ")

	u.sinceBase(1, "run")
	assert.Equal(t, 1, failing(t, u.result(), "denial", "endpointslices").Step)

	assert.Contains(t, u.sinceBase(0, "fix", "--out=fixed"), "fixed: red without")
	assert.Contains(t, u.read("fixed/fix.yaml"), "endpointslices")
}

// The fleet works only if force, the post-renderer and the hook are each taken as their tool takes them.
func TestPullRequestKeepsEachToolsMeaning(t *testing.T) {
	u := maintainer(t, "fixtures/fleet")
	u.replace("fleet/cluster/flux.yaml", "first", "second")
	u.replace("fleet/shop/shop.yaml", "first", "second")
	u.sinceBase(0, "run", "--rollback")
	assert.Equal(t, []string{"starting stack", "upgrade shop, web, cache", "rollback cache, web, shop"}, titles(u.result()))

	u.replace("fleet/shop/shop.yaml", "--once", "--no-such-flag")
	u.sinceBase(1, "run", "--only=shop")
	assert.Equal(t, 1, failing(t, u.result(), "upgrade-failed", "ends the sync").Step)
}

func TestPullRequestThatLetsFluxPruneANamespaceFails(t *testing.T) {
	u := maintainer(t, "fixtures/fleet")
	u.replace("fleet/web/web.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: web}\n---\n", "")
	u.sinceBase(1, "run")
	assert.Equal(t, 1, failing(t, u.result(), "lost", "web").Step)
}
