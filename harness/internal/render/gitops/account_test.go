package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

var claim = manifest("v1", "PersistentVolumeClaim", "shop", "data", "spec: {storageClassName: fast}")

// states gives what becomes of each changed file.
func states(t *testing.T, path string) map[string]result.DifferenceState {
	t.Helper()
	reading := loaded(t, path, suite.LoadOptions{Base: "HEAD", AllowUnread: true}).Plan.Reading
	all := map[string]result.DifferenceState{}
	for _, d := range reading.Differences {
		all[d.Path] = d.State
	}
	return all
}

// deletions gives the objects that the upgrade deletes.
func deletions(s *suite.Scenario) (deleted []string) {
	for _, change := range s.Plan.Stages[1].Changes {
		for _, part := range []*plan.Change{change.Removal, change} {
			for i := 0; part != nil && i < len(part.Prunes()); i++ {
				deleted = append(deleted, part.Prunes()[i].String())
			}
		}
	}
	return deleted
}

func TestEachChangedFileHasOneState(t *testing.T) {
	fleet(t)
	commit(t, files{"apps/login.yaml": encrypted})
	replace(t, "apps/shop.yaml", "tag: 1", "tag: 2")
	replace(t, "apps/blog.yaml", "values:", "interval: 1h, values:")
	replace(t, "apps/login.yaml", "one", "two")
	replace(t, "infra/operator.yaml", "---", "--- # why")
	files{"staging/all.yaml": configMap("a", "a", "")}.write(t)
	got := states(t, "cluster")
	assert.Equal(t, map[string]result.DifferenceState{
		"apps/shop.yaml": result.Rehearsed, "apps/blog.yaml": result.Harmless, "infra/operator.yaml": result.Harmless,
		"apps/login.yaml": result.NotCovered, "staging/all.yaml": result.Elsewhere,
	}, got)
}

func TestAFieldThatIsNotKnownIsNeverHarmless(t *testing.T) {
	for want, change := range map[string][2]string{
		"spec.valueFrom.name, which rehearse does not know":           {"interval: 1h", "valueFrom: [{name: a}]"},
		"spec.valuesfrom.optional, which rehearse does not know":      {"interval: 1h", "valuesfrom: [{name: a, optional: true}]"},
		"changes spec.suspend, which a rehearsal does not simulate":   {"suspend: true", "suspend: false"},
		"changes spec.serviceAccountName, which a rehearsal does not": {"serviceAccountName: a", "serviceAccountName: b"},
		"from Secret shop/login (values.yaml) to none":                {"valuesFrom: [{kind: Secret, name: login}]", "interval: 1h"},
	} {
		t.Run(want, func(t *testing.T) {
			repository(t, chart("app"), files{"cluster/all.yaml": documents(encrypted, helmRelease("shop", "app", change[0]))})
			replace(t, "cluster/all.yaml", change[0], change[1])
			refusedUntilSkipped(t, "cluster", want)
		})
	}
}

func TestAMisspeltKindOfFluxIsRefused(t *testing.T) {
	appFolder(t, nil)
	files{"flux/new.yaml": strings.Replace(helmRelease("a", "a", ""), "HelmRelease", "Helmrelease", 1)}.write(t)
	_, err := load(t, "flux", sinceHead)
	assert.ErrorContains(t, err, `has no kind "Helmrelease"; did you mean "HelmRelease"?`)
}

func TestFluxDeletesAClaimWhenItReinstalls(t *testing.T) {
	for name, change := range map[string][3]string{
		"a new storageNamespace":      {"apps/shop.yaml", "interval: 1h", "storageNamespace: other"},
		"a new name of the chart":     {"app/Chart.yaml", "name: app", "name: store"},
		"a new name of the declarer":  {"cluster/all.yaml", "name: apps", "name: workloads"},
		"a new line in .sourceignore": {".sourceignore", "*.md", "apps/shop.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			repository(t, chart("app"), files{
				"app/templates/claim.yaml": claim, ".sourceignore": "*.md", "apps/stays.yaml": configMap("shop", "stays", ""),
				"cluster/all.yaml": kustomization("apps", "./apps", "prune: true"), "apps/shop.yaml": helmRelease("shop", "app", "interval: 1h"),
			})
			replace(t, change[0], change[1], change[2])
			assert.Contains(t, deletions(loaded(t, "cluster", sinceHead)), "PersistentVolumeClaim shop/data")
		})
	}
}

func TestObjectsHaveOneKeyWhateverTheirKindIsCalled(t *testing.T) {
	class := func(team string) string {
		return manifest("cluster.x-k8s.io/v1", "ClusterClass", team, "base", "spec: {size: 1}")
	}
	pool := manifest("example.test/v1", "Pool", "", "all", "spec: {}")
	repository(t, files{
		"cluster/all.yaml": documents(
			kustomization("a", "a", "prune: true, targetNamespace: a"), kustomization("b", "b", "prune: true, targetNamespace: b"),
			strings.Replace(crd("Pool"), "Namespaced", "Cluster", 1), class("a"), class("b"),
		),
		"a/pool.yaml": pool, "a/stays.yaml": configMap("", "a", ""), "b/stays.yaml": configMap("", "b", ""),
	})
	files{"a/pool.yaml": "", "b/pool.yaml": pool}.write(t)
	assert.True(t, loaded(t, "cluster", sinceHead).NoChange(), "an object that moves is not pruned")
	replace(t, "cluster/all.yaml", "size: 1", "size: 2")
	assert.False(t, loaded(t, "cluster", sinceHead).NoChange())
}

func TestAChangedTemplateMustBeRendered(t *testing.T) {
	const helpers = `{{- define "on" }}a: one{{ end }}{{- define "off" }}b: uno{{ end }}`
	template := configMap("", "it", ` {{- include "on" . }}, c: {{ "same" }},`+"\n  "+`d: {{ ternary "used" "spare" true }} `) + "\n{{- if .Values.worker }}\nworker: old\n{{- end }}\n"
	for name, c := range map[string]struct {
		file, old, next string
		want            result.DifferenceState
	}{
		"a branch that is off":       {"it.yaml", "worker: old", "worker: new", result.NotCovered},
		"its condition":              {"it.yaml", ".Values.worker", ".Values.helper", result.NotCovered},
		"a helper that none calls":   {"_helpers.tpl", "uno", "dos", result.NotCovered},
		"a helper that is rendered":  {"_helpers.tpl", "one", "two", result.Rehearsed},
		"a value that is not chosen": {"it.yaml", "spare", "other", result.NotCovered},
		"a value that is chosen":     {"it.yaml", "used", "other", result.Rehearsed},
		"a comment":                  {"it.yaml", "worker: old", "# why\nworker: old", result.Harmless},
		"another way to the same":    {"it.yaml", `"same"`, `"SAME" | lower`, result.Harmless},
	} {
		t.Run(name, func(t *testing.T) {
			repository(t, chart("app"), files{"app/templates/it.yaml": template, "app/templates/_helpers.tpl": helpers})
			file := "app/templates/" + c.file
			replace(t, file, c.old, c.next)
			if c.want == result.NotCovered { // another change must not hide it
				replace(t, "app/values.yaml", "1", "2")
				refusedUntilSkipped(t, "app", "changes lines that nothing renders")
			}
			got := states(t, "app")
			assert.Equal(t, c.want, got[file])
		})
	}
}

func TestAChartsOtherValuesAreNotCoveredUnlessTheyAreGiven(t *testing.T) {
	repository(t, chart("app"), files{"app/values-prod.yaml": "tag: one", "cluster/shop.yaml": helmRelease("shop", "app", "")})
	replace(t, "app/values-prod.yaml", "one", "two")
	refusedUntilSkipped(t, "app", "values-prod.yaml is not read as values")
	assert.False(t, loaded(t, "app", suite.LoadOptions{Base: "HEAD", Values: []string{"app/values-prod.yaml"}}).NoChange())
	assert.True(t, loaded(t, "cluster", sinceHead).NoChange())

	commit(t)
	replace(t, "app/templates/all.yaml", "\ndata:", "\n{{ if .Values.off }}a: b{{ end }}\ndata:")
	_, err := load(t, scenarioFile(t, "app: {helm: app, at: HEAD}", "{upgrade: {app: {at: null}}}"), suite.LoadOptions{})
	assert.ErrorContains(t, err, "app/templates/all.yaml changes lines that nothing renders")
	loaded(t, scenarioFile(t, "app: {helm: app, at: HEAD, skip: [all.yaml]}", "{upgrade: {app: {at: null}}}"), suite.LoadOptions{})
}

func TestAnUnreadReleaseMayReadAnyFileUnlessItSaysOtherwise(t *testing.T) {
	plugin := application("p", "source: {"+ownURL+", path: p, plugin: {name: cue}}")
	repository(t, files{"cluster/p.yaml": plugin, "p/main.cue": "one", "lib/it.cue": "one", "README.md": "one"})
	replace(t, "README.md", "one", "two")
	assert.True(t, loaded(t, "cluster", sinceHead).NoChange())
	replace(t, "lib/it.cue", "one", "two")
	refusedUntilSkipped(t, "cluster", "may read lib/it.cue")

	commit(t, files{"cluster/p.yaml": annotated(plugin, "argocd.argoproj.io/manifest-generate-paths: .")})
	replace(t, "lib/it.cue", "two", "three")
	assert.True(t, loaded(t, "cluster", sinceHead).NoChange())
}

func TestAFlawThatBothSidesShareStopsNoOtherChange(t *testing.T) {
	stray := strings.Replace(deployment("shop", "web", "app:1"), "name: main,", "name: main, example.test/stray: one,", 1)
	repository(t, files{
		"cluster/broken.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n",
		"cluster/all.yaml":    documents(kustomization("app", "app", "dependsOn: [{name: absent}]"), kustomization("absent", "absent", "")),
		"app/web.yaml":        stray,
	})
	replace(t, "app/web.yaml", "app:1", "app:2")
	s := loaded(t, "cluster", sinceHead)
	assert.Equal(t, "upgrade app 1 → 2", s.Plan.Stages[1].Title)
	assert.NotContains(t, rendered(t, s.Plan.Stages[1].Releases[0]), "stray")
	for _, want := range []string{"cluster/broken.yaml", "absent is left out, and could not be read", "example.test/stray"} {
		assert.Contains(t, said(s), want)
	}

	replace(t, "app/web.yaml", "stray: one", "stray: two")
	_, err := load(t, "cluster", sinceHead)
	assert.ErrorContains(t, err, "unknown field")
	replace(t, "cluster/broken.yaml", "[", "[a")
	_, err = load(t, "cluster", sinceHead)
	assert.ErrorContains(t, err, "broken.yaml")
}

func TestAChangedReleaseThatCannotBeRenderedGetsOneMessageWithAdvice(t *testing.T) {
	repository(t, chart("charts/shop"), files{
		"charts/shop/templates/broken.yaml": "port: {{ .Values.service.port }}\n",
		"web/web.yaml":                      deployment("web", "web", "app:1"),
		"cluster/all.yaml": documents(
			application("shop", "source: {"+ownURL+", path: charts/shop, helm: {valuesObject: {colour: red}}}"),
			application("web", "source: {"+ownURL+", path: web}"),
		),
	})
	replace(t, "cluster/all.yaml", "red", "blue")
	replace(t, "web/web.yaml", "app:1", "app:2")
	_, err := load(t, "cluster", sinceHead)
	require.ErrorContains(t, err, "So shop cannot be rehearsed. To rehearse the rest without it, use --skip shop")
	assert.Equal(t, 1, strings.Count(err.Error(), "nil pointer"), err)
	assert.NotContains(t, err.Error(), "HEAD:", "the place to mend is in the new revision")

	s := loaded(t, "cluster", suite.LoadOptions{Base: "HEAD", Skip: []string{"shop"}})
	assert.Equal(t, "upgrade web 1 → 2", s.Plan.Stages[1].Title)
}

func TestAnEmptyVariableHidesNoOther(t *testing.T) {
	repository(t, files{
		"cluster/all.yaml": documents(
			kustomization("app", "app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"),
			configMap("flux-system", "vars", "TAG: one, PROXY: null")),
		"app/web.yaml": deployment("shop", "web", "app:${TAG}"),
	})
	replace(t, "cluster/all.yaml", "one", "two")
	assert.Equal(t, []string{"app:two"}, release(t, loaded(t, "cluster", sinceHead).Plan.Stages[1], "app").Images())
}

func TestASwitchBetweenTwoStandInsShows(t *testing.T) {
	repository(t, files{
		"cluster/all.yaml": kustomization("app", "app", "postBuild: {substituteFrom: [{kind: Secret, name: absent}]}"),
		"app/it.yaml":      configMap("shop", "it", `host: "${INNER}"`),
	})
	replace(t, "app/it.yaml", "INNER", "OUTER")
	assert.False(t, loaded(t, "cluster", sinceHead).NoChange())
}

func TestAnotherRepositoryIsNotReadFromAFolderOfTheSameName(t *testing.T) {
	appFolder(t, nil)
	git(t, "remote", "add", "origin", "https://git.example.test/other.git")
	replace(t, "app/web.yaml", "app:1", "app:2")
	got := states(t, "argo")
	assert.NotEqual(t, result.Rehearsed, got["app/web.yaml"])
}

func TestKustomizeKeepsToTheLimitOnAliases(t *testing.T) {
	bomb := "a0: &a0 [a, a, a, a, a, a, a, a, a]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	appFolder(t, nil)
	for _, change := range []files{
		{"app/kustomization.yaml": "resources: [it.yaml]", "app/it.yaml": configMap("", "it", "") + "\n" + bomb},
		{"app/kustomization.yaml": fmt.Sprintf("{resources: [web.yaml], patches: [{patch: %q}]}", bomb)},
	} {
		change.write(t)
		_, err := load(t, "app", sinceHead)
		assert.ErrorContains(t, err, "alias")
	}
}

func TestTheWorkingTreeIsWhatGitWouldCommit(t *testing.T) {
	appFolder(t, files{".gitignore": "*.local.yaml", "app/db/claim.yaml": claim, "app/more/it.yaml": configMap("shop", "it", "")})
	files{"app/web.local.yaml": deployment("shop", "web", "app:9")}.write(t)
	git(t, "sparse-checkout", "set", "flux", "app/more")
	require.NoFileExists(t, "app/db/claim.yaml")
	t.Setenv("GIT_DIR", ".git") // as in a hook
	t.Setenv("GIT_INDEX_FILE", ".git/index")
	got := states(t, "flux")
	assert.Empty(t, got)
	assert.True(t, loaded(t, "flux", sinceHead).NoChange())
}

func TestAnAbsoluteLinkIsFollowedAtEachRevision(t *testing.T) {
	appFolder(t, files{"real/it.yaml": configMap("shop", "it", "a: one")})
	target, err := filepath.Abs("real")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(target, "app/link"))
	commit(t)
	replace(t, "real/it.yaml", "one", "two")
	got := states(t, "flux")
	assert.Equal(t, result.Rehearsed, got["real/it.yaml"])
}

func TestABranchThatIsBehindIsComparedWithItsMergeBase(t *testing.T) {
	appFolder(t, nil)
	git(t, "branch", "pr")
	commit(t, files{"app/claim.yaml": claim})
	git(t, "tag", "v1")
	newest := strings.TrimSpace(git(t, "rev-parse", "HEAD"))
	git(t, "switch", "--quiet", "pr")
	for base, isBehind := range map[string]bool{"main": true, newest: true, "v1": false, "main^{}": false} {
		s := loaded(t, "flux", suite.LoadOptions{Base: base})
		assert.Equal(t, isBehind, s.NoChange(), base)
		assert.Equal(t, isBehind, strings.Contains(said(s), "merge base"), base)
	}
}

func TestASubmoduleThatIsStaleIsNotCovered(t *testing.T) {
	repository(t, files{"web.yaml": deployment("shop", "web", "app:1")})
	commit(t, files{"web.yaml": deployment("shop", "web", "app:2")})
	library, err := os.Getwd()
	require.NoError(t, err)
	repository(t, files{"cluster/all.yaml": kustomization("app", "library", ""), "other/it.yaml": configMap("a", "a", "")})
	git(t, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "library")
	commit(t)
	git(t, "-C", "library", "checkout", "--quiet", "HEAD~1")
	refusedUntilSkipped(t, "cluster", "checked out at another commit")
	assert.True(t, loaded(t, "other", sinceHead).NoChange())
}
