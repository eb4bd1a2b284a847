package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func budget(limit string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, " + limit + "}}"
}

func TestBudgetsThatNeverAllowAnEviction(t *testing.T) {
	const never = " undrainable/never-allows PodDisruptionBudget default/web"
	autoscaled := docs(edit(deployment, "replicas: 2, ", ""), `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 2, maxReplicas: 4, scaleTargetRef: {kind: Deployment, name: web}}}`)
	perNode := edit(edit(deployment, "replicas: 2, ", ""), "Deployment", "DaemonSet")
	for _, c := range []struct{ workloads, limit, want string }{
		{deployment, "minAvailable: 1", ""},
		{deployment, "minAvailable: 2", "failing" + never},
		{deployment, "minAvailable: 50%", ""},
		{deployment, "minAvailable: 51%", "failing" + never},
		{deployment, "maxUnavailable: 0", "failing" + never},
		{deployment, "maxUnavailable: 1%", ""},
		{deployment, "unhealthyPodEvictionPolicy: AlwaysAllow", ""},
		{docs(deployment, edit(deployment, "{name: web}", "{name: twin}")), "minAvailable: 3", ""},
		{edit(deployment, "replicas: 2", "replicas: 0"), "minAvailable: 1", ""},
		{edit(deployment, "replicas: 2, ", ""), "minAvailable: 1", "failing" + never},
		{autoscaled, "minAvailable: 1", ""},
		{autoscaled, "minAvailable: 2", "warning" + never},
		{autoscaled, "minAvailable: 4", "failing" + never},
		{perNode, "maxUnavailable: 0", ""},
		{"", "minAvailable: 2", ""},
		{"", "maxUnavailable: 0", "warning" + never},
		{docs(deployment, edit(budget("minAvailable: 1"), "name: web", "name: all")), "minAvailable: 1",
			"failing undrainable/overlapping-budgets PodDisruptionBudget default/web"},
	} {
		assert.Equal(t, c.want, brief(manifests(t, "", docs(c.workloads, budget(c.limit)))), "%s over %s", c.limit, c.workloads)
	}

	blocked := docs(deployment, budget("minAvailable: 2"))
	assert.Equal(t, "preexisting"+never, brief(manifests(t, blocked, blocked)))
	assert.Equal(t, "failing"+never, brief(manifests(t, edit(blocked, "replicas: 2", "replicas: 3"), blocked)))
	assert.Equal(t, "warning"+never, brief(stepsOf(t, byManifests+"drain: never", files{"old.yaml": deployment, "new.yaml": blocked})[0]))
	const roll = "stack: {kubernetes: 1.30, app: {manifests: old.yaml}}\nsteps: [{upgrade: {kubernetes: 1.31}}]"
	assert.Equal(t, "failing"+never, brief(stepsOf(t, roll, files{"old.yaml": blocked})[0]))
}
