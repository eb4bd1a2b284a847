package gitops_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

var encrypted = manifest("v1", "Secret", "shop", "login", "stringData: {password: 'ENC[AES256_GCM,data:one]'}\nsops: {version: 3.9.0}")

func TestWhatCannotBeReadIsNamedAndAChangeOfItIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		files files
		// changes is the file in which "one" becomes "two".
		changes string
	}{
		"Secret shop/login is encrypted": {files{"cluster/it.yaml": encrypted}, "cluster/it.yaml"},
		"SealedSecret shop/login is encrypted": {
			files{"cluster/it.yaml": manifest("bitnami.com/v1alpha1", "SealedSecret", "shop", "login", "spec: {encryptedData: {a: one}}")},
			"cluster/it.yaml",
		},
		"is not expanded, since it takes a generator other than list, git, clusters, matrix and merge": {files{
			"cluster/it.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "set",
				"spec: {generators: [{scmProvider: {}}], template: {spec: {source: {path: apps/a}}}}"),
			"apps/a/it.yaml": configMap("a", "a", "a: one"),
		}, "apps/a/it.yaml"},
		"Application argocd/p comes from a plugin": {files{
			"cluster/it.yaml": application("p", "source: {"+ownURL+", path: p, plugin: {name: cue}}"), "p/main.cue": "one",
		}, "p/main.cue"},
		"Application argocd/j comes from Jsonnet": {files{
			"cluster/it.yaml": application("j", "source: {"+ownURL+", path: j}"), "j/main.jsonnet": "one",
		}, "j/main.jsonnet"},
		"comes from another Git repository, https://git.example.test/one (the mirror lacks it)": {files{
			"cluster/it.yaml": application("o", "source: {targetRevision: one, repoURL: 'https://user:hunter2@git.example.test/one', path: o}"),
		}, "cluster/it.yaml"},
		"a helmfile is not run": {files{"cluster/tools/helmfile.yaml": "releases: [{name: one}]"}, "cluster/tools/helmfile.yaml"},
	} {
		t.Run(want, func(t *testing.T) {
			repository(t, c.files, files{"cluster/web.yaml": deployment("shop", "web", "app:1")})
			replace(t, "cluster/web.yaml", "app:1", "app:2")
			assert.Contains(t, said(loaded(t, "cluster", sinceHead)), want)

			replace(t, c.changes, "one", "two")
			_, err := load(t, "cluster", sinceHead)
			require.ErrorContains(t, err, "this change cannot be read")
			assert.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")

			advised := regexp.MustCompile(`--skip (\S+),`).FindStringSubmatch(err.Error())[1]
			s := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Skip: []string{advised}})
			assert.Contains(t, said(s), want+", and it changed")
			assert.Equal(t, []string{"manifests"}, names(s.Plan.Stages[1]))
		})
	}
}

func TestAnEncryptedSecretGetsAStandInOrTheOverlays(t *testing.T) {
	repository(t, files{"cluster/all.yaml": documents(encrypted, deployment("shop", "web", "app:1"))})
	replace(t, "cluster/all.yaml", "app:1", "app:2")
	assert.Contains(t, rendered(t, loaded(t, "cluster", sinceHead).Plan.Stages[0].Releases[0]), "password: rehearse-stand-in")

	files{"secret.yaml": manifest("v1", "Secret", "shop", "login", "stringData: {password: test}")}.write(t)
	s := loaded(t, scenarioFile(t, "fleet: {gitops: cluster, at: HEAD, overlay: [secret.yaml]}", "{upgrade: {fleet: {at: null}}}"), suite.LoadOptions{})
	for _, stage := range s.Plan.Stages {
		assert.Contains(t, rendered(t, stage.Releases[0]), "password: test")
	}
}

func TestAChangedFileThatNothingDeploysIsNamed(t *testing.T) {
	repository(t, files{"web.yaml": deployment("shop", "web", "app:1"), "main.tf": "one"})
	replace(t, "main.tf", "one", "two")
	assert.Contains(t, said(loaded(t, ".", sinceHead)), "changed, but nothing that was read deploys them: main.tf")

	repository(t, files{"main.tf": "one"})
	_, err := load(t, ".", sinceHead)
	assert.ErrorContains(t, err, "holds nothing to install")
}

func TestWhatOtherReleasesCannotReadIsCountedAfterAFewExamples(t *testing.T) {
	tree := files{"cluster/web.yaml": deployment("shop", "web", "app:1")}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		tree["cluster/"+name+".yaml"] = application(name, "source: {"+ownURL+", path: "+name+"}")
		tree[name+"/it.yaml"] = manifest("bitnami.com/v1alpha1", "SealedSecret", name, "login", "spec: {encryptedData: {a: one}}")
	}
	repository(t, tree)
	replace(t, "cluster/web.yaml", "app:1", "app:2")
	s := loaded(t, "cluster", sinceHead)
	assert.Regexp(t, `SealedSecret c/login is encrypted \S+; and 2 more in other releases`, said(s))
	assert.Len(t, s.Plan.Reading.Unread, 5)

	replace(t, "e/it.yaml", "one", "two")
	s = loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Skip: []string{"e"}})
	assert.Contains(t, said(s), "SealedSecret e/login is encrypted, and it changed")
}
