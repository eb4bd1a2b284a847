package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

// chart renders a chart with these files as the component app. change may be nil.
func (b *bench) chart(files map[string]string, change func(*scenario.Component)) *source.Release {
	b.t.Helper()
	dir := b.t.TempDir()
	write := func(name, text string) {
		require.NoError(b.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	for name, text := range files {
		write(name, text)
	}
	component := scenario.Component{Name: "app", Helm: &scenario.Helm{Chart: scenario.Text{Value: dir}}}
	if change != nil {
		change(&component)
	}
	renderer := source.Renderer{Fetcher: &source.Fetcher{}}
	release := renderer.Component(b.t.Context(), component, source.Target{Kubernetes: "1.31.0"})
	require.Empty(b.t, renderer.Problems)
	return release
}

func hookJob(name, events string) string {
	return manifest("batch/v1", "Job", name+`, annotations: {helm.sh/hook: "`+events+`"}`, `spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: hook, imagePullPolicy: Always}]}}`)
}

func TestHelmInstallsUpgradesAndUninstalls(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		files := map[string]string{
			"values.yaml":           "colour: plain",
			"templates/config.yaml": configMap("app", `colour: "{{ .Values.colour }}"`),
			"templates/app.yaml":    workload("Deployment", "app", "app"),
			"templates/old.yaml":    configMap("old", ""),
		}
		red := b.chart(files, func(c *scenario.Component) { c.Helm.Values = scenario.Values{"colour": "red"} })
		assert.Equal(t, 3, b.mustInstall(red))
		assert.Equal(t, "red", b.data("default", "app")["colour"])
		assert.Equal(t, 0, b.mustInstall(red))

		delete(files, "templates/old.yaml")
		assert.Equal(t, 2, b.mustInstall(b.chart(files, nil)))
		assert.Equal(t, "plain", b.data("default", "app")["colour"], "the old values are not reused")
		assert.Equal(t, []string{"app"}, b.names("configmaps"))

		require.Len(t, b.podUIDs(), 1)
		removed, err := b.uninstallApp()
		require.NoError(t, err)
		assert.Equal(t, 2, removed)
		for _, kind := range []string{"pods", "configmaps", "secrets"} {
			assert.Empty(t, b.names(kind), kind)
		}
	})
}

func TestHelmTakesOverAnotherReleasesObjectOnlyIfItMay(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.chart(map[string]string{"templates/a.yaml": configMap("shared", "owner: other")},
			func(c *scenario.Component) { c.Name = "other" }))
		b.mustInstall(b.chart(map[string]string{"templates/a.yaml": configMap("own", "")}, nil))
		next := b.chart(map[string]string{"templates/a.yaml": configMap("shared", "owner: app")}, nil)
		_, err := b.install(b.step(), next)
		require.ErrorContains(t, err, "invalid ownership metadata")

		next.Chart.TakeOwnership = true
		b.mustInstall(next)
		assert.Equal(t, "app", b.data("default", "shared")["owner"])
	})
}

func TestHelmUpgradesCRDsAndWaitsForThem(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		assert.Equal(t, 2, b.mustInstall(b.chart(map[string]string{
			"crds/widget.yaml": widgetCRD("v1"), "templates/one.yaml": widget(""),
		}, nil)))
		both := strings.Replace(widgetCRD("v1"), "}]", "}, {name: v2, served: true}]", 1)
		b.mustInstall(b.chart(map[string]string{
			"crds/widget.yaml": both, "templates/two.yaml": manifest("example.test/v2", "Widget", "two", ""),
		}, nil))
		assert.Equal(t, []string{"two"}, b.names("widgets"))
	})
}

func TestHelmsHooksAreEditedLikeItsOtherObjects(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.Loaded = []string{"mirror/hook"}
		release := b.chart(map[string]string{
			"templates/config.yaml":   configMap("app", "key: own"),
			"templates/migrate.yaml":  hookJob("migrate", "pre-install"),
			"templates/unwanted.yaml": hookJob("unwanted", "post-install,pre-upgrade,pre-delete"),
		}, func(c *scenario.Component) {
			c.Images = map[string]string{"hook": "mirror/hook"}
			c.Patches = []scenario.Patch{
				{Kind: "Job", Name: "unwanted", Remove: true},
				{Kind: "ConfigMap", Merge: scenario.Values{"data": map[string]any{"key": "patched"}}},
			}
		})
		b.mustInstall(release)
		b.mustInstall(release)
		assert.Equal(t, "patched", b.data("default", "app")["key"])
		job, err := b.cluster.Client().BatchV1().Jobs("default").Get(t.Context(), "migrate", metav1.GetOptions{})
		require.NoError(t, err)
		assert.EqualValues(t, 1, job.Status.Succeeded)
		assert.Equal(t, "mirror/hook", job.Spec.Template.Spec.Containers[0].Image)
		assert.EqualValues(t, "IfNotPresent", job.Spec.Template.Spec.Containers[0].ImagePullPolicy)
		assert.Equal(t, []evidence.Ref{{Kind: "Job", Namespace: "default", Name: "migrate"}}, b.Hooks(release))

		_, err = b.uninstallApp()
		require.NoError(t, err)
		assert.Equal(t, []string{"migrate"}, b.names("jobs"))
	})
}

func TestAHookThatFailsOrHangsIsHelmsError(t *testing.T) {
	for want, program := range map[string]fakecluster.Program{
		"Job/default/migrate not ready. status: Failed": {Crashes: fakecluster.Always},
		"failed pre-install":                            {NeverReady: true},
	} {
		onBench(t, func(t *testing.T, b *bench) {
			b.cluster.SetProgram("hook", program)
			ctx := b.step()
			files := map[string]string{"templates/a.yaml": hookJob("migrate", "pre-install")}
			_, err := b.install(ctx, b.chart(files, nil))
			require.ErrorContains(t, err, want)
			assert.ErrorContains(t, err, "chart app 1.0.0")
			assert.NoError(t, ctx.Err(), "Helm gives up before the step does")
		})
	}
}

func TestHelmWaitsOnlyWhenAsked(t *testing.T) {
	for _, wait := range []bool{false, true} {
		onBench(t, func(t *testing.T, b *bench) {
			b.cluster.SetProgram("app", fakecluster.Program{StartTime: 20 * time.Second})
			started := time.Now()
			files := map[string]string{"templates/app.yaml": workload("Deployment", "app", "app")}
			b.mustInstall(b.chart(files, func(c *scenario.Component) { c.Helm.Wait = wait }))
			assert.Equal(t, wait, time.Since(started) >= 20*time.Second)
		})
	}
}

func TestAComponentMovesBetweenManifestsChartsAndNamespaces(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		files := map[string]string{"templates/config.yaml": configMap("app", "from: chart")}
		b.mustInstall(b.manifests("app", configMap("app", "from: manifest")))
		assert.Equal(t, 1, b.mustInstall(b.chart(files, nil)))
		assert.Equal(t, "chart", b.data("default", "app")["from"])

		assert.Equal(t, 2, b.mustInstall(b.chart(files, func(c *scenario.Component) { c.Helm.Namespace = "moved" })))
		assert.Equal(t, "chart", b.data("moved", "app")["from"])
		assert.Empty(t, b.names("configmaps"))
	})
}
