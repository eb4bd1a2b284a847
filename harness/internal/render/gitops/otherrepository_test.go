package gitops_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

const vendorURL = "https://git.example.test/vendor/charts"

// vendor makes a repository whose chart runs app:1 at v1.0.0, app:2 at v1.1.0, and app:3 on main.
// Git is told to find its URL there, and to reach nothing but files.
func vendor(t *testing.T) (dir string) {
	repository(t, chart("stable/app"))
	git(t, "tag", "v1.0.0")
	commit(t, files{"stable/app/values.yaml": "tag: 2"})
	git(t, "tag", "--annotate", "--message=test", "v1.1.0")
	commit(t, files{"stable/app/values.yaml": "tag: 3"})
	dir, err := os.Getwd()
	require.NoError(t, err)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "url.file://"+dir+".insteadOf")
	t.Setenv("GIT_CONFIG_VALUE_0", vendorURL)
	return dir
}

func vendorSource(ref string) string {
	return manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "vendor",
		"spec: {url: '"+vendorURL+"', ref: {"+ref+"}}")
}

func usesVendor(t *testing.T, ref string) {
	shop := strings.Replace(helmRelease("shop", "./stable/app", ""), "name: flux-system", "name: vendor", 1)
	repository(t, files{"cluster/source.yaml": vendorSource(ref), "cluster/shop.yaml": shop})
	git(t, "remote", "add", "origin", "https://git.example.test/fleet")
}

func TestAnotherRepositoryIsReadAtEachRevisionThatItsSourceNames(t *testing.T) {
	dir := vendor(t)
	second := strings.TrimSpace(git(t, "rev-parse", "HEAD~"))
	usesVendor(t, "tag: v1.0.0")
	for ref, want := range map[string]string{
		"tag: v1.1.0": "app:2", "semver: 1.x": "app:2", "branch: main": "app:3",
		"commit: '" + second + "'": "app:2", "commit: '" + second[:10] + "'": "app:2",
	} {
		files{"cluster/source.yaml": vendorSource(ref)}.write(t)
		given := map[string]string{"git@git.example.test:vendor/charts.git": dir}
		for _, options := range []suite.LoadOptions{{Base: "HEAD"}, {Base: "HEAD", Sources: given, Mirror: t.TempDir()}} {
			s, err := suite.One(t.Context(), "cluster", options, nil)
			require.NoError(t, err, ref)
			assert.Contains(t, rendered(t, s.Plan.Stages[0].Releases[0]), "app:1")
			assert.Contains(t, rendered(t, s.Plan.Stages[1].Releases[0]), want, ref)
			assert.EqualValues(t, "rehearsed", statesIn(s)["cluster/source.yaml"])
		}
	}
	assert.Empty(t, git(t, "-C", dir, "status", "--porcelain"))

	files{"cluster/source.yaml": vendorSource("tag: v9")}.write(t)
	_, err := suite.One(t.Context(), "cluster", sinceHead, nil)
	assert.ErrorContains(t, err, `it has no branch or tag "v9"`)
}

func TestWithAMirrorNoRepositoryIsFetched(t *testing.T) {
	dir := vendor(t)
	usesVendor(t, "tag: v1.0.0")
	replace(t, "cluster/source.yaml", "v1.0.0", "v1.1.0")
	options := suite.LoadOptions{Base: "HEAD", Mirror: t.TempDir()}
	_, err := load(t, "cluster", options)
	require.ErrorContains(t, err, "--source "+vendorURL+"=DIR")

	git(t, "clone", "--quiet", "--bare", dir, filepath.Join(options.Mirror, "git.example.test/vendor/charts.git"))
	assert.Contains(t, rendered(t, loaded(t, "cluster", options).Plan.Stages[1].Releases[0]), "app:2")
}

func TestAPlainFolderCannotShowAMoveToAnotherTag(t *testing.T) {
	dir := vendor(t)
	require.NoError(t, os.RemoveAll(".git"))
	usesVendor(t, "tag: v1.0.0")
	file := scenarioFile(t, "fleet: {gitops: cluster, at: HEAD, sources: {'"+vendorURL+"': '"+dir+"'}}", "{upgrade: {fleet: {at: null}}}")
	assert.Contains(t, rendered(t, loaded(t, file, suite.LoadOptions{}).Plan.Stages[0].Releases[0]), "app:3")
	replace(t, "cluster/source.yaml", "v1.0.0", "v1.1.0")
	_, err := load(t, file, suite.LoadOptions{})
	require.ErrorContains(t, err, "at v1.0.0 to git.example.test/vendor/charts at v1.1.0")

	_, err = load(t, "cluster", suite.LoadOptions{Base: "HEAD", Sources: map[string]string{vendorURL: "nowhere"}})
	assert.ErrorContains(t, err, "nowhere, is not a folder")
}

func TestAFetchedRepositoryHidesNoChangeOfThisOne(t *testing.T) {
	vendor(t)
	shop := application("shop", "source: {repoURL: '"+vendorURL+"', path: stable/app}")
	// With no remote, the URL is taken for this repository, whose folder the change deletes.
	repository(t, chart("stable/app"), files{"argo/shop.yaml": shop})
	require.NoError(t, os.RemoveAll("stable"))
	_, err := suite.One(t.Context(), "argo", sinceHead, nil)
	require.ErrorContains(t, err, "not covered")

	git(t, "checkout", ".")
	git(t, "remote", "add", "origin", "https://git.example.test/fleet")
	replace(t, "stable/app/values.yaml", "1", "5")
	_, err = suite.One(t.Context(), "argo", sinceHead, nil)
	assert.ErrorContains(t, err, "may be a mirror of this one")
}

func TestAnotherRepositoryReadsNoFileOutsideItself(t *testing.T) {
	vendor(t)
	private := filepath.Join(t.TempDir(), "private.yaml")
	files{private: configMap("", "private", "a: b")}.write(t)
	require.NoError(t, os.Symlink(private, "stable/app/templates/link.yaml"))
	commit(t)
	usesVendor(t, "branch: main")
	s, err := suite.One(t.Context(), "cluster", asItIs, nil)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"Deployment shop", "ConfigMap shop"}, objects(s.Plan.Stages[0].Releases[0]))
}

func TestTheClonesOwnSettingsRewriteAURLAndNoURLNamesAProgram(t *testing.T) {
	dir := vendor(t)
	t.Setenv("GIT_CONFIG_COUNT", "0")
	usesVendor(t, "tag: v1.0.0")
	git(t, "config", "url."+dir+".insteadOf", vendorURL)
	replace(t, "cluster/source.yaml", "v1.0.0", "v1.1.0")
	_, err := suite.One(t.Context(), "cluster", sinceHead, nil)
	require.NoError(t, err)

	for _, url := range []string{"ext::true", "--upload-pack=true", "origin"} {
		files{"cluster/source.yaml": strings.Replace(vendorSource("tag: v1.0.0"), vendorURL, url, 1)}.write(t)
		_, err = suite.One(t.Context(), "cluster", sinceHead, nil)
		assert.ErrorContains(t, err, "that is not a URL of HTTPS, SSH or Git", url)
	}
}
