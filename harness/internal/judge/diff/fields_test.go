package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func briefFields(step Step) (lines []string) {
	for _, o := range step.Fields {
		for _, f := range o.Fields {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %v → %v %s", f.Path, f.Old, f.New, f.Noise)))
		}
	}
	return lines
}

func withSpec(spec string) string {
	return "{apiVersion: example.test/v1, kind: Item, metadata: {name: a}, spec: " + spec + "}"
}

func TestEachChangedFieldIsGivenWithBothValues(t *testing.T) {
	for want, specs := range map[string][2]string{
		"spec.size: 1 → 2":                      {"{size: 1, same: x}", "{size: 2, same: x, unset: null}"},
		`spec["a.b/c~d"]: x → <nil>`:            {`{"a.b/c~d": x}`, "{}"},
		"spec.8080: a → b":                      {`{"8080": a}`, `{"8080": b}`},
		"spec.args[1]: <nil> → -b":              {"{args: [-a, -c, -d]}", "{args: [-a, -b, -c, -d]}"},
		"spec.env[B].value: <nil> → 2":          {"{env: [{name: A}]}", "{env: [{name: B, value: '2'}, {name: A}]}"},
		"spec.env[B].name: <nil> → B":           {"{env: []}", "{env: [{name: B}]}"},
		"spec.env (order): A, B → B, A":         {"{env: [{name: A}, {name: B}]}", "{env: [{name: B}, {name: A}]}"},
		"spec.env[1].value: 2 → 3":              {"{env: [{name: A}, {name: A, value: 2}]}", "{env: [{name: A}, {name: A, value: 3}]}"},
		"spec.emptyDir: <nil> → map[]":          {"{}", "{emptyDir: {}}"},
		"spec.a: 1 → <nil>;spec.a.b: <nil> → 1": {"{a: 1}", "{a: {b: 1}}"},
	} {
		assert.Equal(t, want, strings.Join(briefFields(manifests(t, withSpec(specs[0]), withSpec(specs[1]))), ";"))
	}
}

func TestTheNoiseOfAChartBumpIsMarked(t *testing.T) {
	const old = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {helm.sh/chart: app-v7}}, spec: {
  selector: {matchLabels: {chart: app-v7}}, template: {metadata: {annotations: {checksum/config: v7}}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, labels: {app.kubernetes.io/version: v7}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: job, annotations: {helm.sh/hook: pre-upgrade}}, spec: {hostname: v7}}`
	step := charts(t, old, edit(old, "v7", "v8"))
	assert.Equal(t, []string{
		`metadata.labels["helm.sh/chart"]: app-v7 → app-v8 version labels`,
		"spec.selector.matchLabels.chart: app-v7 → app-v8",
		`spec.template.metadata.annotations["checksum/config"]: v7 → v8 checksums`,
		`metadata.labels["app.kubernetes.io/version"]: v7 → v8 version labels`,
		"spec.hostname: v7 → v8",
	}, briefFields(step))
	require.Len(t, step.Fields, 3)
	assert.False(t, step.Fields[0].IsNoise())
	assert.True(t, step.Fields[1].IsNoise())
	assert.True(t, step.Fields[2].Hook)
}

func TestNoFieldShowsAPasswordHoweverShort(t *testing.T) {
	old := docs("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {zone: q7a}}", withSpec(`{
  env: [{name: DB_PASSWORD, value: q7b}, {name: URL, value: "postgres://app:q7c@db/shop"}, {name: MODE, value: slow}],
  args: [--password, q7d, --token=q7e], file: "user: app\npassword: q7f\nmode: slow\n", pin: 97}`))
	now := strings.NewReplacer("q7", "q8", "slow", "fast", "97", "98").Replace(old)
	shown := strings.Join(briefFields(manifests(t, old, now)), "\n")
	assert.NotRegexp(t, `[q9][78]`, shown)
	for _, want := range []string{"stringData.zone: [redacted] → [redacted]", "[MODE].value: slow → fast", "mode: fast", "@db/shop"} {
		assert.Contains(t, shown, want)
	}
}
