package gitops_test

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

// rehearse runs the working tree's change on a fake cluster. It gives the writes to ConfigMaps and Jobs, as "VERB NAME",
// or as "create RESOURCE".
func rehearse(t *testing.T, programs map[string]fake.Program) (result result.Scenario, writes []string) {
	s, out := loaded(t, "cluster", sinceHead), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var c *fake.Cluster
		s.Machine.NewCluster = func(_ context.Context, spec kindspec.Spec) (run.Cluster, error) {
			c = fake.New(t, spec)
			for image, program := range programs {
				c.SetProgram(image, program)
			}
			return c, nil
		}
		result, _ = s.Run(t.Context(), suite.RunOptions{Out: out}, nil)
		for _, w := range c.Writes() {
			if !w.DryRun && slices.Contains([]string{"configmaps", "jobs"}, w.Resource) {
				writes = append(writes, w.Verb+" "+cmp.Or(w.Name, w.Resource))
			}
		}
	})
	return result, writes
}

func TestEachToolPrunesByItsOwnRules(t *testing.T) {
	argo := func(policy string) string { return application("app", "source: {"+ownURL+", path: app}, "+policy) }
	for declaration, want := range map[string][]string{
		kustomization("app", "app", "prune: true"):      {"delete plain", "delete kept-by-argo"},
		kustomization("app", "app", "prune: false"):     nil,
		argo("syncPolicy: {automated: {prune: true}}"):  {"delete plain", "delete kept-by-flux"},
		argo("syncPolicy: {automated: {prune: false}}"): nil,
	} {
		repository(t, files{
			"cluster/all.yaml": documents(declaration, kustomization("other", "other", "prune: true")),
			"app/web.yaml":     fake.Deployment("web", "app:1", 2),
			"other/stays.yaml": configMap("default", "stays", ""),
			"app/moved.yaml":   configMap("default", "moved", ""),
			"app/old.yaml": documents(
				configMap("default", "plain", ""),
				annotated(configMap("default", "kept-by-flux", ""), "kustomize.toolkit.fluxcd.io/prune: disabled"),
				annotated(configMap("default", "kept-by-argo", ""), "argocd.argoproj.io/sync-options: Prune=false"),
			),
		})
		files{"app/old.yaml": "", "app/moved.yaml": "", "other/moved.yaml": configMap("default", "moved", "")}.write(t)
		replace(t, "app/web.yaml", "app:1", "app:2")
		result, writes := rehearse(t, nil)
		require.Equal(t, finding.Pass, result.Verdict, "%v %v", result.Errors, result.Findings)
		deletions := slices.DeleteFunc(writes, func(write string) bool { return write[:6] != "delete" })
		assert.ElementsMatch(t, want, deletions, declaration)
	}
}

func TestArgoCDSyncsInWavesAndRunsItsHooksEachTime(t *testing.T) {
	repository(t, files{
		"cluster/all.yaml": application("app", "source: {"+ownURL+", path: app}"),
		"app/all.yaml": documents(
			annotated(configMap("default", "last", ""), `argocd.argoproj.io/sync-wave: "1"`),
			configMap("default", "middle", "a: one"),
			annotated(fake.Job("migrate", "migrate:1"), "argocd.argoproj.io/hook: PreSync"),
		),
	})
	replace(t, "app/all.yaml", "a: one", "a: two")
	result, writes := rehearse(t, nil)
	require.Equal(t, finding.Pass, result.Verdict, "%v %v", result.Errors, result.Findings)
	assert.Equal(t, []string{
		"create jobs", "create configmaps", "create configmaps", "delete migrate", "create jobs", "patch middle", "patch last",
	}, writes)

	replace(t, "app/all.yaml", "migrate:1", "migrate:2")
	result, writes = rehearse(t, map[string]fake.Program{"migrate:2": {Crashes: fake.Always}})
	assert.Equal(t, finding.Fail, result.Verdict)
	assert.Equal(t, "create jobs", writes[len(writes)-1], "a failed hook ends the sync")
}

func TestAChangeThatLeavesTheClusterAsItIsPasses(t *testing.T) {
	repository(t, files{"cluster/web.yaml": fake.Deployment("web", "app:1", 2)})
	replace(t, "cluster/web.yaml", "kind: ServiceAccount\nmetadata: {name: web, namespace: default}", "kind: ServiceAccount\nmetadata: {name: web, namespace: default, uid: exported}")
	result, _ := rehearse(t, nil)
	assert.Equal(t, finding.Pass, result.Verdict, result.Errors)
	assert.Contains(t, result.Notes, "step 1 changed no object in the cluster")
}

func TestAPasswordThatAChartLooksUpIsKeptByFluxAndNotByArgoCD(t *testing.T) {
	login := files{"app/templates/login.yaml": `{{ $stored := (lookup "v1" "Secret" .Release.Namespace "login").data }}
{apiVersion: v1, kind: Secret, metadata: {name: login},
  data: {password: {{ if $stored }}{{ $stored.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}}}`}
	for declaration, want := range map[string][]string{
		helmRelease("shop", "app", ""):                         nil,
		application("shop", "source: {"+ownURL+", path: app}"): {finding.SecretChanged},
	} {
		repository(t, chart("app"), login, files{"cluster/all.yaml": declaration})
		replace(t, "app/values.yaml", "tag: 1", "tag: 2")
		replace(t, "app/Chart.yaml", "1.0.0", "2.0.0")
		result, _ := rehearse(t, nil)
		require.Empty(t, result.Errors)
		var causes []string
		for _, f := range result.Findings {
			causes = append(causes, f.Cause)
		}
		assert.Equal(t, want, causes, declaration)
	}
}
