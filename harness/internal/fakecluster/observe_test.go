package fakecluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/fakecluster"
	"github.com/kube-rehearse/rehearse/harness/internal/install"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

const operator = `
{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {selector: {app: app}}}
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.test},
 spec: {service: {namespace: default, name: app}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: app},
 roleRef: {kind: ClusterRole, name: app}, subjects: [{kind: ServiceAccount, namespace: default, name: default}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: app},
 rules: [{apiGroups: [""], resources: [pods], verbs: [`

func TestTheObserverSeesARevokedPermission(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		ctx := t.Context()
		c.SetProgram("app", fakecluster.Program{
			Calls: []string{"GET /api/v1/pods", "GET /api/v1/pods?watch=true"}, NeedsCalls: true,
		})
		installer, err := install.New(c.RESTConfig())
		require.NoError(t, err)
		observer, err := observe.Start(ctx, observe.Options{
			Config: c.RESTConfig(), ControlPlanes: c.ControlPlanes(), FollowAudit: c.FollowAudit,
		})
		require.NoError(t, err)
		defer observer.Stop()
		step := func(verbs string) *evidence.Observation {
			manifest := "---\n" + workload("Deployment", "app", "") + "\n---" + operator + verbs + "]}]}"
			objects, err := source.Parse("app", []byte(manifest))
			require.NoError(t, err)
			_, err = installer.Install(ctx, &source.Release{Name: "app", Namespace: "default", Objects: objects})
			require.NoError(t, err)
			var state evidence.State
			for end := time.Now().Add(30 * time.Second); time.Now().Before(end); {
				state, err = observer.Next(ctx)
				require.NoError(t, err)
			}
			seen, err := observer.Observe(ctx, state)
			require.NoError(t, err)
			assert.Empty(t, seen.Gaps)
			return seen
		}

		seen := step("list, watch")
		assert.Empty(t, seen.Denials)
		assert.True(t, seen.State.Pods[0].Ready)
		assert.True(t, seen.State.Endpoints[0].Available)

		seen = step("get")
		require.Len(t, seen.Denials, 1)
		assert.Equal(t, "list pods (cluster scope)", seen.Denials[0].Action())
		assert.Equal(t, "app", seen.Denials[0].Caller.Workload.Name)
		assert.Contains(t, seen.Denials[0].LogLine, `cannot list resource "pods"`)
		assert.Len(t, seen.Revoked, 1)
		assert.False(t, seen.State.Pods[0].Ready)
		assert.False(t, seen.State.Endpoints[0].Available)

		time.AfterFunc(time.Second, func() { c.RestartAPIServer("control-plane", 15*time.Second) })
		step("get")
		assert.Len(t, observer.Glance().APIServerStarts, 2)
		assert.Len(t, observer.Glance().Silences, 1)
	})
}
