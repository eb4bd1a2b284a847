package install

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestInstallCountsWhatItCreatedChangedOrRemoved(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		same := widgetCRD("v1") + "\n---\n" + widget("") + "\n---\n" + workload("Deployment", "app", "app")
		first := b.manifests("app", same, configMap("changed", "key: a"), configMap("removed", ""))
		assert.Equal(t, 5, b.mustInstall(first))
		assert.Equal(t, 0, b.mustInstall(first))
		second := b.manifests("app", same, configMap("changed", "key: b"), configMap("added", ""))
		assert.Equal(t, 3, b.mustInstall(second))
		assert.Equal(t, []string{"added", "changed"}, b.names("configmaps"))
	})
}

func TestPruneSparesDataAndOtherComponentsObjects(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		shared := configMap("shared", "")
		b.mustInstall(b.manifests("other", shared))
		namespace := manifest("v1", "Namespace", "app", "")
		b.mustInstall(b.manifests("app", shared, configMap("own", ""), widgetCRD("v1"), namespace))
		b.takeWrites()
		assert.Equal(t, 1, b.mustInstall(b.manifests("app")))
		assert.Equal(t, []string{"delete configmaps/own"}, b.takeWrites())
	})
}

func TestPruneFindsAnObjectWhoseVersionHasGone(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.manifests("crds", widgetCRD("v1")))
		b.mustInstall(b.manifests("app", widget("")))
		b.mustInstall(b.manifests("crds", widgetCRD("v2")))
		assert.Equal(t, 1, b.mustInstall(b.manifests("app")))
		assert.Empty(t, b.names("widgets"))
	})
}

func TestNoPodOutlivesItsServiceAccount(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.cluster.SetProgram("app", fakecluster.Program{StopTime: 5 * time.Second})
		account := manifest("v1", "ServiceAccount", "app", "")
		b.mustInstall(b.manifests("app", workload("Deployment", "app", "app"), account))
		require.Len(t, b.podUIDs(), 1)
		var podsAtDeletion []int
		b.cluster.Intercept(func(r fakecluster.Request) error {
			if r.Verb == "delete" {
				podsAtDeletion = append(podsAtDeletion, len(b.names("pods")))
			}
			return nil
		})
		removed, err := b.uninstallApp()
		require.NoError(t, err)
		assert.Equal(t, 2, removed)
		assert.Equal(t, []int{1, 0}, podsAtDeletion)
		assert.Empty(t, b.Components())
	})
}

func TestAPruneThatHangsNamesTheFinalizer(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.manifests("app", configMap("held, finalizers: [example.test/hold]", "")))
		_, err := b.install(b.step(), b.manifests("app"))
		require.ErrorIs(t, err, errStepTimeout)
		assert.Regexp(t, `(?s)deleting ConfigMap default/held.*finalizers: example.test/hold`, err)
	})
}

func TestReplaceDeletesFirstUnlessNothingChanges(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		replace := func(data string) int {
			release := b.manifests("app", configMap("app", data))
			release.Replace = true
			b.takeWrites()
			return b.mustInstall(release)
		}
		replace("key: a")
		assert.Equal(t, 0, replace("key: a"))
		assert.Equal(t, []string{"patch configmaps/app"}, b.takeWrites())
		assert.Equal(t, 1, replace("key: b"))
		assert.Equal(t, []string{"delete configmaps/app", "patch configmaps/app"}, b.takeWrites())
	})
}

func TestAnUnreadableObjectStopsAnInstallUnlessItsWebhookIsDown(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		refuseReads := func(refusal error) {
			b.cluster.Intercept(func(r fakecluster.Request) error {
				if r.Verb == "get" && r.Name == "app" {
					return refusal
				}
				return nil
			})
		}
		release := b.manifests("app", configMap("app", ""))
		refuseReads(apierrors.NewBadRequest("no"))
		_, err := b.install(b.step(), release)
		require.EqualError(t, err, "reading ConfigMap default/app: no")
		assert.Empty(t, b.names("configmaps"))

		refuseReads(apierrors.NewServiceUnavailable("conversion webhook"))
		b.mustInstall(release)
		assert.Equal(t, []string{"app"}, b.names("configmaps"))
	})
}

func TestAFailedInstallStillHasItsWorkloads(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		misplaced := configMap("a, namespace: missing", "")
		release := b.manifests("app", workload("DaemonSet", "agent", "agent:1"), misplaced)
		_, err := b.install(b.step(), release)
		require.ErrorContains(t, err, `namespaces "missing" not found`)
		agent := evidence.Ref{Kind: "DaemonSet", Namespace: "default", Name: "agent"}
		assert.Equal(t, map[string][]evidence.Ref{"app": {agent}}, b.Components())
		assert.Equal(t, []evidence.WantedImages{{Workload: agent, Images: []string{"agent:1"}}}, b.Workloads("app"))
	})
}

func TestIdentitiesAreOfWhatShouldSurviveAnUpgrade(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		pod := manifest("v1", "Pod", "bare", "spec: {containers: [{name: main, image: app}]}")
		b.mustInstall(b.manifests("staying", configMap("staying", ""), pod))
		b.mustInstall(b.manifests("moving", configMap("moving", "")))
		before, err := b.Identities(b.step(), []string{"moving"})
		require.NoError(t, err)
		const staying, system = "ConfigMap default/staying", "Namespace kube-system"
		assert.Equal(t, []string{staying, system}, slices.Sorted(maps.Keys(before)))

		require.NoError(t, b.Delete(b.step(), nil, b.objects(configMap("staying", ""))))
		b.cluster.Apply(configMap("staying", ""))
		after, err := b.Identities(b.step(), []string{"moving"})
		require.NoError(t, err)
		assert.NotEqual(t, before[staying], after[staying])
		assert.Equal(t, before[system], after[system])
	})
}
