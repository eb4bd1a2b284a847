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

func TestReadingARevisionLeavesTheRepositoryAlone(t *testing.T) {
	repository(t, files{"deploy/web.yaml": deployment("shop", "web", "app:1"), ".gitattributes": "deploy export-ignore"})
	replace(t, "deploy/web.yaml", "app:1", "app:2")
	git(t, "add", "--all")
	replace(t, "deploy/web.yaml", "app:2", "app:3")
	state := func() string {
		return git(t, "status", "--porcelain", "--ignored") + git(t, "diff") + git(t, "diff", "--cached") + git(t, "worktree", "list")
	}
	before := state()
	assert.Equal(t, "upgrade manifests 1 → 3", loaded(t, "deploy", sinceHead).Plan.Stages[1].Title)
	assert.Equal(t, before, state())

	t.Chdir("deploy")
	assert.Equal(t, "upgrade manifests 1 → 3", loaded(t, "web.yaml", sinceHead).Plan.Stages[1].Title)
}

func TestAMissingRevisionSaysWhatToDo(t *testing.T) {
	repository(t, files{"web.yaml": deployment("shop", "web", "app:1")})
	commit(t, files{"web.yaml": deployment("shop", "web", "app:2")})
	git(t, "branch", "release")
	origin, err := os.Getwd()
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	_, err = load(t, ".", sinceHead)
	assert.ErrorContains(t, err, "is not in a Git repository")

	git(t, "clone", "--quiet", "--depth=1", "file://"+origin, "shallow")
	_, err = load(t, "shallow", suite.LoadOptions{Base: "HEAD~1"})
	assert.ErrorContains(t, err, `this clone is shallow, and lacks the revision "HEAD~1"`)
	assert.ErrorContains(t, err, "fetch-depth: 0")

	git(t, "clone", "--quiet", origin, "whole")
	_, err = load(t, "whole", suite.LoadOptions{Base: "release"})
	assert.ErrorContains(t, err, `did you mean "origin/release"?`)
	_, err = load(t, "whole", suite.LoadOptions{Base: "--output=x"})
	assert.ErrorContains(t, err, "has no revision")
}

func TestAFaultOfTheOldSideNamesItsRevision(t *testing.T) {
	repository(t, files{"deploy/web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a\n"})
	files{"deploy/web.yaml": configMap("", "a", "")}.write(t)
	_, err := load(t, "deploy", sinceHead)
	require.Error(t, err)
	assert.True(t, strings.HasPrefix(err.Error(), "HEAD:deploy/web.yaml:"), err)
}

func TestAPathThatOneSideLacks(t *testing.T) {
	repository(t, files{"old/web.yaml": deployment("shop", "web", "app:1")})
	files{"new/shop.yaml": deployment("shop", "shop", "app:1")}.write(t)
	s := loaded(t, "new", sinceHead)
	assert.Equal(t, "upgrade manifests (new)", s.Plan.Stages[1].Title)
	assert.Contains(t, said(s), "new is not in HEAD, so all that it deploys is new")

	require.NoError(t, os.Rename("old", "renamed"))
	replace(t, "renamed/web.yaml", "app:1", "app:2")
	assert.Equal(t, "upgrade manifests 1 → 2", loaded(t, "renamed", sinceHead).Plan.Stages[1].Title)
	assert.False(t, loaded(t, "old", sinceHead).NoChange())
}

func TestAChartTakesEachRevisionsValues(t *testing.T) {
	repository(t, chart("charts/app"), files{"prod.yaml": "tag: 5", "charts/app/crds/widgets.yaml": crd("Widget")})
	files{"prod.yaml": "tag: 6", "local.yaml": "local: both", "added.yaml": "added: new"}.write(t)
	git(t, "add", "added.yaml")
	outside := filepath.Join(t.TempDir(), "values.yaml")
	files{outside: "outside: both"}.write(t)
	s := loaded(t, "charts/app", suite.LoadOptions{
		Base: "HEAD", Namespace: "shop", Release: "web", Values: []string{"prod.yaml", "local.yaml", "added.yaml", outside},
	})
	old, next := s.Plan.Stages[0].Releases[0], s.Plan.Stages[1].Releases[0]
	assert.Equal(t, "upgrade web 5 → 6", s.Plan.Stages[1].Title)
	assert.Equal(t, "shop", next.Namespace)
	assert.Contains(t, rendered(t, old), `{"local":"both","outside":"both"}`)
	assert.Contains(t, rendered(t, next), `{"added":"new","local":"both","outside":"both"}`)
	assert.Len(t, old.Chart.CRDs, 1)
	assert.Empty(t, next.Chart.CRDs, "helm upgrade leaves crds/ alone")
	assert.Contains(t, said(s), "local.yaml is not in HEAD, so both sides read it as it is now")
}

func TestFilesAsPeopleSaveThemDeployTheSame(t *testing.T) {
	fleet(t)
	for _, file := range []string{"cluster/all.yaml", "apps/shop.yaml", "configs/all.yaml"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		files{file: "\uFEFF" + strings.ReplaceAll("---\n"+string(text)+"\n---\n", "\n", "\r\n")}.write(t)
	}
	assert.True(t, loaded(t, "cluster", sinceHead).NoChange())
}

func TestASubmoduleIsReadAtItsOwnCommit(t *testing.T) {
	repository(t, files{"web.yaml": deployment("shop", "web", "app:1")})
	library, err := os.Getwd()
	require.NoError(t, err)
	repository(t, files{"deploy/kustomization.yaml": "resources: [../library/web.yaml]"})
	git(t, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "library")
	commit(t)
	replace(t, "library/web.yaml", "app:1", "app:2")
	git(t, "-C", "library", "commit", "--quiet", "--all", "--message=next")
	assert.Equal(t, "upgrade manifests 1 → 2", loaded(t, "deploy", sinceHead).Plan.Stages[1].Title)
}
