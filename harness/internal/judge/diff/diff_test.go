package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type files = map[string]string

// stepsOf renders a scenario among files. The folders v1 and v2 are charts.
func stepsOf(t *testing.T, body string, among files) []Step {
	t.Helper()
	dir := t.TempDir()
	among["s.yaml"] = "apiVersion: rehearse/v1\nkind: Scenario\nname: s\n" + body
	among["v1/Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
	among["v2/Chart.yaml"] = "{apiVersion: v2, name: app, version: 2.0.0}"
	for name, text := range among {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	read, err := scenario.Load([]string{filepath.Join(dir, "s.yaml")}, nil, component.All())
	require.NoError(t, err)
	p, err := plan.Build(t.Context(), plan.Input{Scenario: read[0]}, plan.Machine{Fetcher: &source.Fetcher{}})
	require.NoError(t, err)
	report := New()
	report.Add(p, nil, nil)
	return report.Steps
}

const (
	byManifests = "stack: {kubernetes: 1.31, app: {manifests: old.yaml}}\nsteps: [{upgrade: {app: {manifests: new.yaml}}}]\n"
	byHelm      = "stack: {kubernetes: 1.31, app: {helm: v1}}\nsteps: [{upgrade: {app: {helm: {chart: v2, skipCRDs: true}}}}]\n"
	// anchor keeps a side from being empty.
	anchor = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: anchor}}"
)

func docs(objects ...string) string { return strings.Join(objects, "\n---\n") }

func manifests(t *testing.T, old, now string) Step {
	t.Helper()
	return stepsOf(t, byManifests, files{"old.yaml": docs(anchor, old), "new.yaml": docs(anchor, now)})[0]
}

func charts(t *testing.T, old, now string) Step {
	t.Helper()
	return stepsOf(t, byHelm, files{"v1/templates/all.yaml": docs(anchor, old), "v2/templates/all.yaml": docs(anchor, now)})[0]
}

// brief gives the risks as "status kind/cause subject", with semicolons between them.
func brief(step Step) string {
	var list []string
	for _, r := range step.Risks {
		list = append(list, strings.TrimSpace(fmt.Sprintf("%s %s/%s %s", r.Status, r.Kind, r.Cause, r.Subject())))
	}
	return strings.Join(list, "; ")
}

func edit(text, old, now string) string {
	if !strings.Contains(text, old) {
		panic(old + " is not in " + text)
	}
	return strings.ReplaceAll(text, old, now)
}

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "old.test/web:1"}]}}}}`

func TestWhatMoves(t *testing.T) {
	const hook = `{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {helm.sh/hook: %[1]s}}, spec: {containers: [{name: c, image: "%[1]s:1"}]}}`
	step := charts(t,
		docs(deployment, "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}"),
		docs(edit(deployment, "old.test/web:1", "new.test/web:2"), fmt.Sprintf(hook, "test"), fmt.Sprintf(hook, "pre-upgrade"),
			"{apiVersion: db.test/v1, kind: Database, metadata: {name: db}, spec: {image: 'db:9'}}"))
	assert.Equal(t, []Move{{"app", "1.0.0", "2.0.0"}}, step.Versions)
	assert.Equal(t, []Move{{"app", "", "db:9"}, {"app", "", "pre-upgrade:1"}, {"app", "old.test/web:1", "new.test/web:2"}}, step.Images)
	assert.Equal(t, Objects{
		Added: []string{"Database default/db"}, Removed: []string{"ConfigMap default/old"}, Changed: []string{"Deployment default/web"},
		Orphaned: []string{}, Hooks: []string{"Pod default/pre-upgrade", "Pod default/test"},
	}, step.Objects)
	assert.Empty(t, step.Risks)
}

func TestABindingThatNewlyDangles(t *testing.T) {
	const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b},
  roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: anchor}]}`
	step := manifests(t, binding, edit(binding, "anchor", "absent"))
	assert.Equal(t, "warning denial/dangling-binding", brief(step))
	assert.Len(t, step.Permissions.Lost, 1)
}

func TestAllowancesAndCommands(t *testing.T) {
	among := files{"old.yaml": docs(anchor, claim), "new.yaml": anchor}
	allowed := stepsOf(t, byManifests+"allow: [{kind: lost, object: PersistentVolumeClaim default/*, reason: a cache}]", among)
	assert.Equal(t, "allowed lost/deleted PersistentVolumeClaim default/data", brief(allowed[0]))
	assert.False(t, (&Report{Steps: allowed}).Fails(true))

	afterCommand := stepsOf(t, edit(byManifests, "steps: [", "steps: [{run: ./migrate}, "), among)
	require.Len(t, afterCommand, 1)
	assert.Equal(t, 2, afterCommand[0].Step)
	assert.Equal(t, "warning lost/deleted PersistentVolumeClaim default/data", brief(afterCommand[0]))
	assert.False(t, (&Report{Steps: afterCommand}).Fails(false))
	assert.True(t, (&Report{Steps: afterCommand}).Fails(true))
}

func TestUnservedAPIs(t *testing.T) {
	const flow = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: f}}"
	const cron = "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: c}}"
	assert.Equal(t, "", brief(manifests(t, "", flow)))
	assert.Equal(t, "failing removed-api/ CronJob default/c", brief(manifests(t, "", cron)))
	assert.Equal(t, "warning upgrade-failed/stored-manifest app", brief(charts(t, cron, "")))

	steps := stepsOf(t, edit(byHelm, "steps: [", "steps: [{upgrade: {kubernetes: 1.32}}, "),
		files{"v1/templates/all.yaml": flow, "v2/templates/all.yaml": edit(flow, "v1beta3", "v1")})
	assert.Equal(t, "warning removed-api/ FlowSchema f", brief(steps[0]))
	assert.Equal(t, "kubernetes", steps[0].Versions[0].Component)
	assert.Equal(t, "failing upgrade-failed/stored-manifest app", brief(steps[1]))
}
