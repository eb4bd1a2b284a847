package install

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

func TestDeleteTakesNamesSelectorsAndManifests(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.manifests("app", configMap("named", ""), configMap("a, labels: {old: it}", ""),
			configMap("filed", ""), configMap("kept", "")))
		require.NoError(t, b.Delete(b.step(), []scenario.Deletion{
			{Target: scenario.Target{Kind: "ConfigMap", Name: "named"}},
			{Target: scenario.Target{Kind: "cm", Selector: "old=it"}},
			{Manifest: scenario.Text{Value: "app.yaml"}},
		}, b.objects(configMap("filed", ""))))
		assert.Equal(t, []string{"kept"}, b.names("configmaps"))
	})
}

func TestDeleteDoesNothingIfSomeTargetIsMissing(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.cluster.Apply(configMap("kept", ""))
		kept := b.objects(configMap("kept", ""))
		err := b.Delete(b.step(), []scenario.Deletion{{Target: scenario.Target{Kind: "cm", Name: "typo"}}}, kept)
		require.EqualError(t, err, "there is no cm typo in namespace default")
		err = b.Delete(b.step(), []scenario.Deletion{{Target: scenario.Target{Kind: "Typo", Name: "kept"}}}, kept)
		require.True(t, meta.IsNoMatchError(err), err)
		err = b.Delete(b.step(), nil, append(kept, b.objects(configMap("typo", ""))...))
		require.EqualError(t, err, "there is no ConfigMap default/typo")
		assert.Empty(t, b.takeWrites())
	})
}

func TestWaitEndsWhenItsTestHolds(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		one := scenario.Target{Kind: "widgets.example.test", Name: "one"}
		waitsFor := func(w scenario.Wait, change func()) {
			t.Helper()
			started := time.Now()
			time.AfterFunc(3*time.Second, change)
			require.NoError(t, b.Wait(b.step(), w))
			assert.Equal(t, 3*time.Second, time.Since(started).Truncate(time.Second))
		}
		set := func(status string) func() { return func() { b.cluster.Apply(widget("status: " + status)) } }
		waitsFor(scenario.Wait{Target: one}, func() {
			b.cluster.Apply(widgetCRD("v1"))
			time.Sleep(500 * time.Millisecond)
			set("{}")()
		})
		waitsFor(scenario.Wait{Target: one, Condition: "ready"}, set(`{conditions: [{type: Ready, status: "True"}]}`))
		waitsFor(scenario.Wait{Target: one, Condition: "Ready=false"},
			set(`{conditions: [{type: Ready, status: "False"}]}`))
		waitsFor(scenario.Wait{Target: one, JSONPath: "{.status.phase}"}, set("{phase: Starting}"))
		waitsFor(scenario.Wait{Target: one, JSONPath: "{.status.phase}", Value: "Done"}, set("{phase: Done}"))
		waitsFor(scenario.Wait{Target: one, Gone: true}, func() {
			err := b.cluster.Client().CoreV1().RESTClient().Delete().
				AbsPath("/apis/example.test/v1/namespaces/default/widgets/one").Do(t.Context()).Error()
			assert.NoError(t, err)
		})
	})
}

func TestAWaitThatTimesOutSaysForWhat(t *testing.T) {
	one := scenario.Target{Kind: "Widget", Name: "one"}
	for want, w := range map[string]scenario.Wait{
		"the cluster to serve Gadget":              {Target: scenario.Target{Kind: "Gadget"}},
		"Widget two in namespace default to exist": {Target: scenario.Target{Kind: "Widget", Name: "two"}},
		"Widget default/one to go":                 {Target: one, Gone: true},

		"Widget default/one to have condition Synced; it is False": {Target: one, Condition: "Synced"},
		"Widget default/one to have condition Ready; it is not set for this generation": {
			Target: one, Condition: "Ready",
		},
		`Widget default/one to have {.status.phase} Done; it is "New"`: {
			Target: one, JSONPath: "{.status.phase}", Value: "Done",
		},
	} {
		onBench(t, func(t *testing.T, b *bench) {
			b.mustInstall(b.manifests("app", widgetCRD("v1"), widget("")))
			b.cluster.Apply(widget(`spec: {size: 2}
status:
  phase: New
  conditions: [{type: Synced, status: "False"}, {type: Ready, status: "True", observedGeneration: 1}]`))
			ctx, cancel := context.WithTimeoutCause(t.Context(), pollInterval/2, errStepTimeout)
			defer cancel()
			assert.EqualError(t, b.Wait(ctx, w), "the step timed out while waiting for "+want)
		})
	}
}

func TestRestartReplacesEveryPodOfAComponent(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		onDelete := workload("DaemonSet", "agent", "agent") + "\n  updateStrategy: {type: OnDelete}"
		b.mustInstall(b.manifests("app", workload("Deployment", "app", "app"), onDelete))
		b.cluster.Apply(manifest("v1", "Pod", "stranger, labels: {app: agent}", "spec: {containers: [{image: other}]}"))
		before := b.podUIDs()
		require.Len(t, before, 4)
		require.NoError(t, b.Restart(b.step(), scenario.Restart{Component: "app"}))
		after := b.podUIDs()
		assert.Len(t, after, 4)
		assert.Len(t, slices.DeleteFunc(after, func(uid string) bool { return slices.Contains(before, uid) }), 3)
		assert.Contains(t, b.names("pods"), "stranger", "it has the labels, but another owner")
	})
}

func TestRestartRefusesWhatWouldRestartNothing(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.manifests("app", configMap("app", "")))
		for want, restart := range map[string]scenario.Restart{
			"component app has no Deployment":           {Component: "app"},
			"there is no deploy app":                    {Target: scenario.Target{Kind: "deploy", Name: "app"}},
			"ConfigMap default/app is not a Deployment": {Target: scenario.Target{Kind: "cm", Name: "app"}},
		} {
			assert.ErrorContains(t, b.Restart(b.step(), restart), want)
		}
	})
}
