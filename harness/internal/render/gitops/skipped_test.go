package gitops_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

// refusedUntilSkipped checks that the change is refused, and that the --skip which the message gives will do.
func refusedUntilSkipped(t *testing.T, path, want string) {
	t.Helper()
	_, err := load(t, path, sinceHead)
	require.ErrorContains(t, err, "is not covered")
	assert.ErrorContains(t, err, want)
	advised := regexp.MustCompile(`--skip (\S+), or skip`).FindStringSubmatch(err.Error())
	require.NotNil(t, advised, err)
	assert.Contains(t, said(loaded(t, path, suite.LoadOptions{Base: "HEAD", Skip: advised[1:]})), want)
}

// readers holds the path that leads to the folder app, for each way to read a folder.
var readers = map[string]string{"plain": "app", "Flux": "flux", "Argo CD": "argo"}

func appFolder(t *testing.T, more files) {
	repository(t, more, files{
		"app/web.yaml":  deployment("shop", "web", "app:1"),
		"flux/all.yaml": kustomization("app", "./app", "prune: true"),
		"argo/all.yaml": application("shop", "source: {"+ownURL+", path: app, directory: {recurse: true}}"),
	})
}

func TestEveryReaderOfAFolderNamesWhatItPassesOver(t *testing.T) {
	for reader, path := range readers {
		t.Run(reader, func(t *testing.T) {
			appFolder(t, files{"app/ROLE.TXT": configMap("shop", "a", "a: one"), "app/more.TGZ": "one", "app/a.yaml.bak": configMap("shop", "b", "a: one")})
			require.NoError(t, os.Symlink("one", "app/link"))
			commit(t)
			replace(t, "app/a.yaml.bak", "one", "two")
			s := loaded(t, path, sinceHead)
			for _, want := range []string{"ROLE.TXT is not read", "more.TGZ is not read: it is an archive", "link is a broken link to one", "a.yaml.bak: not read"} {
				assert.Contains(t, said(s), want)
			}
			for _, file := range []string{"ROLE.TXT", "more.TGZ"} {
				replace(t, "app/"+file, "one", "two")
				refusedUntilSkipped(t, path, file+" is not read")
				commit(t)
			}
			require.NoError(t, os.Remove("app/link"))
			require.NoError(t, os.Symlink("two", "app/link"))
			refusedUntilSkipped(t, path, "a broken link to two")
			commit(t)

			files{"app/UPPER.YAML": configMap("shop", "upper", "a: b")}.write(t)
			assert.Contains(t, objects(loaded(t, path, sinceHead).Plan.Stages[1].Releases[0]), "ConfigMap upper")
		})
	}
}

func TestAChangeToAnObjectThatIsWrittenAgainIsRefused(t *testing.T) {
	for reader, path := range readers {
		t.Run(reader, func(t *testing.T) {
			appFolder(t, files{"app/dev/it.yaml": configMap("shop", "it", "a: one"), "app/prod/it.yaml": configMap("shop", "it", "a: last")})
			replace(t, "app/dev/it.yaml", "one", "two")
			refusedUntilSkipped(t, path, "ConfigMap shop/it is written more than once")
		})
	}
}

func TestAHiddenManifestThatAToolMayDeployIsRefused(t *testing.T) {
	appFolder(t, nil)
	files{"app/.it.yaml": configMap("shop", "it", "a: one")}.write(t)
	assert.Contains(t, said(loaded(t, "app", sinceHead)), ".it.yaml: not read")
	refusedUntilSkipped(t, "flux", "not read, as it is hidden")
	refusedUntilSkipped(t, "argo", "not read, as it is hidden")
}

func TestAMovedSubmoduleThatIsNotCheckedOutIsRefused(t *testing.T) {
	appFolder(t, nil)
	require.NoError(t, os.MkdirAll("app/vendor", 0o700))
	assert.NotContains(t, said(loaded(t, "app", sinceHead)), "vendor")
	git(t, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",app/vendor")
	commit(t)
	assert.True(t, loaded(t, "app", sinceHead).NoChange())
	git(t, "update-index", "--cacheinfo", "160000,"+strings.Repeat("2", 40)+",app/vendor")
	refusedUntilSkipped(t, "app", "vendor is a submodule")
}

func TestAFileThatIsReadElsewhereOrIgnoredIsNotRefused(t *testing.T) {
	repository(t, files{
		".gitignore":             "*.zip\n",
		"raw/it.txt":             configMap("shop", "it", "a: one"),
		"app/kustomization.yaml": "configMapGenerator: [{name: it, files: [../raw/it.txt]}]",
	})
	replace(t, "raw/it.txt", "one", "two")
	files{"build.zip": "one"}.write(t)
	s := loaded(t, ".", sinceHead)
	assert.False(t, s.NoChange())
	assert.NotContains(t, said(s), "it.txt")
	assert.NotContains(t, said(s), "build.zip")
}

func TestAChangeInAnyFileOfALocalChartIsSeen(t *testing.T) {
	for _, file := range []string{"charts/app/files/.env", "charts/the lib é/values.yaml"} {
		t.Run(file, func(t *testing.T) {
			repository(t, chart("charts/app"), files{
				"charts/app/Chart.yaml":              "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: lib, version: 1.0.0, repository: 'file://../the lib é'}]",
				"charts/app/files/.env":              "one",
				"charts/app/templates/env.yaml":      configMap("", "env", `a: {{ .Files.Get "files/.env" }}`),
				"charts/the lib é/Chart.yaml":        "apiVersion: v2\nname: lib\nversion: 1.0.0\n",
				"charts/the lib é/values.yaml":       "a: one",
				"charts/the lib é/templates/it.yaml": configMap("", "lib", "a: {{ .Values.a }}"),
				"cluster/shop.yaml":                  helmRelease("shop", "charts/app", ""),
			})
			replace(t, file, "one", "two")
			assert.False(t, loaded(t, "cluster", sinceHead).NoChange())
			assert.False(t, loaded(t, "charts/app", sinceHead).NoChange())
		})
	}
}

func TestAPathThatIsALinkIsFollowedAtEachRevision(t *testing.T) {
	repository(t, files{"v1/app/web.yaml": deployment("shop", "web", "app:1"), "v2/app/web.yaml": deployment("shop", "web", "app:2")})
	require.NoError(t, os.Symlink("v1", "prod"))
	commit(t)
	assert.True(t, loaded(t, "prod", sinceHead).NoChange())
	require.NoError(t, os.Remove("prod"))
	require.NoError(t, os.Symlink("v2", "prod"))
	assert.False(t, loaded(t, "prod", sinceHead).NoChange())
	assert.False(t, loaded(t, "prod/app", sinceHead).NoChange())
}

func TestTheAdvisedSkipAcceptsAChangeOfBranch(t *testing.T) {
	appFolder(t, nil)
	replace(t, "argo/all.yaml", "path: app", "path: app, targetRevision: next")
	refusedUntilSkipped(t, "argo", "moves from")
}

func TestABrokenManifestIsNeverNoChange(t *testing.T) {
	appFolder(t, nil)
	files{"app/it.yaml": "# indented\n  apiVersion: v1\n  kind: ConfigMap\n  metadata: [\n"}.write(t)
	for _, path := range readers {
		_, err := load(t, path, sinceHead)
		assert.ErrorContains(t, err, "it.yaml", path)
	}
	for _, text := range []string{"a: [\n", "metadata: {name: it}\n"} {
		files{"app/it.yaml": text}.write(t)
		refusedUntilSkipped(t, "flux", "it.yaml is not a Kubernetes object")
		assert.Contains(t, said(loaded(t, "argo", sinceHead)), "nothing that was read deploys them: app/it.yaml")
	}
}

func TestAFileThatABaseDoesNotListIsNamed(t *testing.T) {
	oneApp(t, files{"cluster/all.yaml": kustomization("apps", "./prod", "")})
	files{"base/shop/forgotten.yaml": configMap("shop", "it", "a: b")}.write(t)
	for _, path := range []string{"cluster", "prod"} {
		assert.Contains(t, said(loaded(t, path, sinceHead)), "nothing that was read deploys them: base/shop/forgotten.yaml")
	}
}

func TestAFileThatOnlyCeasesToBeDeployedIsNotCalledChanged(t *testing.T) {
	oneApp(t, files{"prod/it.yaml": configMap("shop", "it", "a: b")})
	replace(t, "prod/kustomization.yaml", "../base/shop", "it.yaml")
	assert.NotContains(t, said(loaded(t, "prod", sinceHead)), "nothing that was read")
	commit(t)
	replace(t, "prod/kustomization.yaml", "it.yaml", "../base/shop")
	assert.NotContains(t, said(loaded(t, "prod", sinceHead)), "nothing that was read")
}

func TestTheChartAndValuesOfAKustomizationAreNotTakenAgain(t *testing.T) {
	repository(t, chart("charts/app"), files{
		"values.yaml":             "tag: 2",
		"prod/kustomization.yaml": "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: app, releaseName: web, valuesFile: ../values.yaml}]",
	})
	s := loaded(t, ".", sinceHead)
	assert.True(t, s.NoChange())
	assert.NotContains(t, said(s), "values.yaml")
}

func TestAStaleArchiveOfALocalDependencyHidesNoChange(t *testing.T) {
	repository(t, chart("lib"), files{
		".gitignore":     "*.tgz\n",
		"app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]",
	})
	lib, err := loader.LoadDir("lib")
	require.NoError(t, err)
	_, err = chartutil.Save(lib, "app/charts")
	require.NoError(t, err)
	assert.True(t, loaded(t, "app", sinceHead).NoChange())

	replace(t, "lib/values.yaml", "1", "2")
	assert.Equal(t, "upgrade app 1 → 2", loaded(t, "app", sinceHead).Plan.Stages[1].Title)
}
