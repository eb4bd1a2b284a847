package gitops_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Argo CD cannot run in the lab. These rules were read from its source.

func syncing(options string) string {
	return application("shop", "syncPolicy: {automated: {prune: true}, syncOptions: ["+options+"]}, source: {"+ownURL+", path: shop}")
}

// risksOf gives "status cause object" for each risk of the first step.
func risksOf(s *suite.Scenario) (risks []string) {
	report := diff.New()
	report.Add(s.Plan, nil, nil)
	for _, r := range report.Steps[0].Risks {
		risks = append(risks, strings.Join([]string{string(r.Status), r.Cause, r.Object}, " "))
	}
	return risks
}

func verbsOf(s *suite.Scenario, name string) (verbs []plan.Verb) {
	for _, c := range s.Plan.Stages[1].Changes {
		for _, o := range c.Objects {
			if o.Old != nil && o.Old.Key.Name == name || o.New != nil && o.New.Key.Name == name {
				verbs = append(verbs, o.Verb)
			}
		}
	}
	return verbs
}

func TestSyncOptionsDecideWhatBecomesOfAnObject(t *testing.T) {
	claim := withoutNamespace("PersistentVolumeClaim", "data", "spec: {storageClassName: fast}")
	with := func(text, options string) string {
		return annotated(text, "argocd.argoproj.io/sync-options: '"+options+"'")
	}
	slower := strings.Replace(claim, "fast", "slow", 1)
	binding := manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "", "data", "roleRef: {kind: ClusterRole, name: view}")
	const lost, refused = "failing deleted PersistentVolumeClaim shop/data", "failing immutable PersistentVolumeClaim shop/data"
	for name, c := range map[string]struct {
		options, old, next string
		want               []string
	}{
		"pruned":                        {"", claim, "", []string{lost}},
		"the Application does not":      {"Prune=false", claim, "", nil},
		"the object overrides that":     {"Prune=false", with(claim, "Prune=true"), "", []string{lost}},
		"a CRD is never pruned":         {"", crd("Widget"), "", nil},
		"an Application cannot force":   {"Force=true", claim, slower, []string{refused}},
		"an object can":                 {"", claim, with(slower, "Force=true"), []string{lost}},
		"but not server-side":           {"ServerSideApply=true", claim, with(slower, "Force=true"), []string{refused}},
		"replaced by force at any sync": {"Replace=true", claim, with(claim, "Force=true"), []string{lost}},
		"a binding gets another role":   {"", binding, strings.Replace(binding, "view", "edit", 1), nil},
	} {
		t.Run(name, func(t *testing.T) {
			repository(t, files{"argo/app.yaml": syncing(c.options), "shop/a.yaml": c.old, "shop/b.yaml": configMap("", "b", "a: one")})
			files{"shop/a.yaml": c.next, "shop/b.yaml": configMap("", "b", "a: two")}.write(t)
			assert.Equal(t, c.want, risksOf(loaded(t, "argo", sinceHead)))
		})
	}
}

func TestALargeObjectNeedsServerSideApply(t *testing.T) {
	large := configMap("", "large", "a: "+strings.Repeat("a", 300_000))
	repository(t, files{"argo/app.yaml": syncing("ServerSideApply=true"), "shop/a.yaml": large})
	files{"argo/app.yaml": syncing("")}.write(t)
	assert.Equal(t, []string{"failing invalid ConfigMap shop/large"}, risksOf(loaded(t, "argo", sinceHead)))

	files{"shop/a.yaml": annotated(large, "argocd.argoproj.io/sync-options: ServerSideApply=true")}.write(t)
	assert.Empty(t, risksOf(loaded(t, "argo", sinceHead)))
}

func TestAHookRunsInEachPhaseThatItNames(t *testing.T) {
	hook := annotated(configMap("", "hook", ""), "argocd.argoproj.io/hook: 'PostSync,PreSync'")
	repository(t, files{"argo/app.yaml": syncing(""), "shop/a.yaml": documents(hook, configMap("", "b", "a: one"))})
	replace(t, "shop/a.yaml", "one", "two")
	s := loaded(t, "argo", sinceHead)
	assert.Equal(t, []plan.Verb{plan.Delete, plan.Create, plan.Delete, plan.Create}, verbsOf(s, "hook"))
	all := release(t, s.Plan.Stages[1], "shop").Objects
	assert.Negative(t, all[0].Wave)
	assert.Positive(t, all[1].Wave)
}

func TestAFileCanAskToBeSkipped(t *testing.T) {
	repository(t, files{
		"argo/app.yaml": syncing(""), "shop/a.yaml": configMap("", "a", ""),
		"shop/values.yaml": "# +argocd:skip-file-rendering\nkind: large\n",
	})
	replace(t, "shop/values.yaml", "large", "small")
	assert.True(t, loaded(t, "argo", sinceHead).NoChange())
}

func TestAHydratorsDrySourceIsRead(t *testing.T) {
	app := application("shop", "sourceHydrator: {drySource: {"+ownURL+", path: shop}, syncSource: {targetBranch: hydrated, path: shop}}")
	repository(t, files{"argo/app.yaml": app, "shop/a.yaml": configMap("", "a", "a: one")})
	replace(t, "shop/a.yaml", "one", "two")
	assert.Equal(t, []plan.Verb{plan.Update}, verbsOf(loaded(t, "argo", sinceHead), "a"))
}

func renderedByArgoCD(t *testing.T, options string, more files) string {
	repository(t, chart("app"), more, files{
		"argo/app.yaml": application("shop", "project: team, source: {"+ownURL+", path: app, helm: {"+options+"}}"),
	})
	return rendered(t, release(t, loaded(t, "argo", asItIs).Plan.Stages[0], "shop"))
}

func TestPatternsOfValueFilesAreExpandedInOrder(t *testing.T) {
	envs := files{"envs/10.yaml": "{a: 10, b: 10, c: 10}", "envs/20.yaml": "{a: 20, b: 20}", "envs/eu/30.yaml": "{b: 30, c: 30}"}
	assert.Contains(t, renderedByArgoCD(t, "valueFiles: ['/envs/*.yaml']", envs), `{"a":20,"b":20,"c":10}`)
	assert.Contains(t, renderedByArgoCD(t, "valueFiles: ['../envs/**/*.yaml']", envs), `{"a":20,"b":30,"c":30}`)
	// A file that is named counts only in its own place.
	assert.Contains(t, renderedByArgoCD(t, "valueFiles: [/envs/20.yaml, '/envs/*.yaml']", envs), `{"a":10,"b":10,"c":10}`)

	replace(t, "argo/app.yaml", "*.yaml", "*.yml")
	_, err := load(t, "argo", asItIs)
	require.ErrorContains(t, err, "the pattern /envs/*.yml in valueFiles matches no file")
}

func TestBuildVariablesAreFilledIn(t *testing.T) {
	text := renderedByArgoCD(t, `parameters: [{name: a, value: "$ARGOCD_APP_PROJECT_NAME ${ARGOCD_APP_SOURCE_PATH} `+
		`$ARGOCD_APP_REVISION_SHORT $$1 $OTHER."}]`, nil)
	assert.Contains(t, text, `{"a":"team app standin $1 ."}`)
}

func TestArgoCDRendersAsHelmTemplateDoes(t *testing.T) {
	text := renderedByArgoCD(t, "kubeVersion: 1.29.1, skipSchemaValidation: true", files{
		"app/values.schema.json": `{"required": ["missing"]}`,
		"app/templates/more.yaml": configMap("", "more",
			`a: "{{ .Capabilities.KubeVersion }} {{ lookup "v1" "Namespace" "" "kube-system" | len }}"`),
	})
	assert.Contains(t, text, "a: v1.29.1 0")
}
