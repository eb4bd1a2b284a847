package run_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func (o *outcome) images(step int) (images []string) {
	for _, pod := range o.evidence.Steps[step].Settled.State.Pods {
		if pod.Namespace == "default" && pod.Live() {
			images = append(images, pod.Images...)
		}
	}
	return images
}

func TestTheStartingStackWaitsForEveryNodeUnlessItBringsTheCNI(t *testing.T) {
	for kubernetes, want := range map[string][]string{
		`"1.31"`: {"control-plane", "worker"},
		`{version: "1.31", kind: {networking: {disableDefaultCNI: true}}}`: {"control-plane", "control-plane"},
	} {
		o := rehearsal{
			stack:   "kubernetes: " + kubernetes + ", app: {manifests: [old.yaml]}",
			fields:  "checkNetwork: false",
			prepare: func(c *fake.Cluster) { c.DelayNode("worker", 5*time.Second) },
		}.run(t)
		o.is(finding.Pass)
		var nodes []string
		for _, pod := range o.evidence.Steps[0].Settled.State.Pods {
			if pod.Namespace == "default" {
				nodes = append(nodes, pod.Node)
			}
		}
		assert.ElementsMatch(t, want, nodes, kubernetes)
	}
}

func TestEachKindOfStepWorksAndFails(t *testing.T) {
	upgraded := func(t *testing.T, o *outcome) { assert.Equal(t, []string{"app:2", "app:2"}, o.images(1)) }
	cases := map[string]struct {
		works string
		check func(*testing.T, *outcome)
		// why is in the finding of the step that fails.
		fails, why string
	}{
		"upgrade": {upgradeApp, upgraded, "{upgrade: {app: {manifests: [bad.yaml]}}}", "Gadget"},
		"apply":   {"{apply: [new.yaml]}", upgraded, "{apply: [bad.yaml]}", "Gadget"},
		"delete": {
			"{delete: [old.yaml]}", func(t *testing.T, o *outcome) { assert.Empty(t, o.images(1)) },
			"{delete: [{kind: Deployment, name: absent}]}", "there is no Deployment absent",
		},
		"wait": {
			"{wait: [{kind: Deployment, name: app, condition: Available}]}",
			func(t *testing.T, o *outcome) { assert.Equal(t, o.images(0), o.images(1)) },
			"{wait: [{kind: Deployment, name: app, gone: true}]}", "to go",
		},
		"restart": {
			"{restart: [app]}", func(t *testing.T, o *outcome) {
				for _, pod := range o.evidence.Steps[1].Settled.State.Pods {
					isNew := pod.Started.After(o.evidence.Steps[0].To.Add(-time.Second))
					assert.Equal(t, pod.Namespace == "default", isNew, pod.Name)
				}
			},
			"{restart: [{kind: Deployment, name: absent}]}", "there is no Deployment absent",
		},
		"run": {
			`{run: "printenv REHEARSE_CLUSTER KUBECONFIG; ls old.yaml"}`, func(t *testing.T, o *outcome) {
				output, err := os.ReadFile(filepath.Join(o.dir, "step-1-run.log"))
				require.NoError(t, err)
				want := []string{o.cluster.Name(), o.cluster.Kubeconfig(), "old.yaml"}
				assert.Equal(t, want, strings.Fields(string(output)))
			},
			`{name: migrate, run: "echo no such table; exit 3"}`, "no such table",
		},
	}
	files := map[string]string{"bad.yaml": "apiVersion: shop.test/v1\nkind: Gadget\nmetadata: {name: g}"}
	for _, name := range scenario.Actions() {
		if name == "rollback" {
			continue // it needs a step before it; rollback_test.go has its cases
		}
		c, found := cases[name]
		require.True(t, found, "add a case for %s", name)
		t.Run(name+" works", func(t *testing.T) {
			o := rehearsal{steps: c.works}.run(t)
			o.is(finding.Pass)
			assert.Equal(t, name, o.evidence.Steps[1].Action)
			c.check(t, o)
		})
		t.Run(name+" fails", func(t *testing.T) {
			o := rehearsal{steps: c.fails + ", " + waitForApp, files: files, timeout: "15s"}.run(t)
			o.is(finding.Fail)
			failure := o.has("failing upgrade-failed")
			assert.Contains(t, failure.Message+failure.Quote, c.why)
			assert.Len(t, o.Steps, 2, "no step follows one that failed")
		})
	}
}

func TestComponentsComeUpInOrderAndCanBeRemoved(t *testing.T) {
	o := rehearsal{
		stack:    `kubernetes: "1.31", db: {manifests: [db.yaml]}, app: {manifests: [old.yaml]}`,
		steps:    "{upgrade: {db: null}}",
		files:    map[string]string{"db.yaml": fake.Deployment("db", "db:1", 1)},
		programs: programs{"db:1": {StartTime: 10 * time.Second}},
	}.run(t)
	o.is(finding.Pass)
	started := map[string]time.Time{}
	for _, pod := range o.evidence.Steps[0].Settled.State.Pods {
		started[pod.Workload.Name] = pod.Started
	}
	assert.GreaterOrEqual(t, started["app"].Sub(started["db"]), 10*time.Second)
	assert.Equal(t, []string{"app:1", "app:1"}, o.images(1))
}

func (o *outcome) nodeCalls() []string {
	return slices.DeleteFunc(o.cluster.Calls(), func(call string) bool { return !strings.HasPrefix(call, "Kube") })
}

func TestAKubernetesUpgradeGoesThroughEachMinorAndEachNode(t *testing.T) {
	o := rehearsal{
		old: guarded("app:1", 1), next: guarded("app:2", 1),
		steps: `{upgrade: {kubernetes: "1.33", app: {manifests: [new.yaml]}}}`,
	}.run(t)
	o.is(finding.Pass)
	assert.Empty(t, o.Findings)
	assert.Regexp(t, `^v1\.33\.`, o.Kubernetes)
	hop := []string{"Kubeadm control-plane", "Kubeadm worker", "Kubelet control-plane", "Kubelet worker"}
	assert.Equal(t, slices.Concat(hop, hop), o.nodeCalls())
	assert.Equal(t, []string{"app:2", "app:2"}, o.images(1))
}

func TestABudgetStopsTheRollEvenIfTheStartingStackHadIt(t *testing.T) {
	o := rehearsal{old: guarded("app:1", 2), steps: upgradeKubernetes}.run(t)
	o.is(finding.Fail)
	assert.Equal(t, []string{o.has("failing undrainable never-allows").ID}, o.has("failing upgrade-failed").CausedBy)
	assert.Equal(t, []string{"Kubeadm control-plane", "Kubeadm worker"}, o.nodeCalls())
	for _, node := range o.evidence.Steps[1].Settled.State.Nodes {
		assert.False(t, node.Cordoned)
	}
}

// TestTheEnginesErrorsAreNoFindings has the other side.
func TestACommandThatFailsOnANodeIsAFinding(t *testing.T) {
	for _, method := range []string{"Kubeadm", "Kubelet"} {
		t.Run(method, func(t *testing.T) {
			failed := &kind.CommandError{Err: errors.New("exit status 1"), Stderr: "bad flag"}
			o := rehearsal{steps: upgradeKubernetes, prepare: failOn(method, failed)}.run(t)
			o.is(finding.Fail)
			assert.Contains(t, o.has("failing upgrade-failed").Quote, "bad flag")
		})
	}
}

func TestAnAPIThatTheUpgradeRemovesBreaksItsClient(t *testing.T) {
	role := strings.Replace(fake.Role("app", "flowschemas"), `[""]`, "[flowcontrol.apiserver.k8s.io]", 1)
	calls := []string{"GET /apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"}
	o := rehearsal{
		old: fake.Join(role, fake.Deployment("app", "app:1", 1)), steps: upgradeKubernetes,
		programs: programs{"app:1": {Calls: calls, NeedsCalls: true}},
	}.run(t)
	o.is(finding.Fail)
	assert.Equal(t, 0, o.has("warning deprecated-api").Step)
	assert.Contains(t, o.has("failing unhealthy not-ready").CausedBy, o.has("failing removed-api").ID)
}

func TestARunStepMayRestartAControlPlane(t *testing.T) {
	o := rehearsal{
		steps: `{run: "true"}`, programs: programs{"app:1": {Calls: []string{listConfigMaps}}},
		prepare: func(c *fake.Cluster) {
			c.OnCall(func(_ context.Context, method, _ string) error {
				if method == "AcceptNodes" { // the command has just ended
					c.RestartNode("control-plane")
				}
				return nil
			})
		},
	}.run(t)
	o.is(finding.Pass)
	assert.Empty(t, o.ofKind(finding.Unhealthy))
	assert.NotEmpty(t, o.evidence.Steps[1].Settled.Disruptions, "the node's pods did restart")

	// The log is read again from its first line. A pod calls once a second, so no two denials share a time.
	times, count := map[string]bool{}, 0
	for _, d := range o.evidence.Denials() {
		count += d.Count
		for _, at := range d.Times {
			times[d.Caller.UID+at.String()] = true
		}
	}
	assert.Len(t, times, count)
	assert.Equal(t, count, o.has("preexisting denial authorizer").Count)
}

func TestAHookThatIsDeniedExplainsAFailedUpgrade(t *testing.T) {
	const annotated = "default, annotations: {helm.sh/hook: pre-upgrade}}"
	hook := strings.Replace(fake.Job("migrate", "hook"), "default}", annotated, 1)
	o := rehearsal{
		stack: `kubernetes: "1.31", app: {helm: {chart: ./chart, values: {image: "app:1"}}}`,
		steps: `{upgrade: {app: {helm: {values: {image: "app:2"}}}}}`,
		files: map[string]string{
			"chart/Chart.yaml":          "apiVersion: v2\nname: app\nversion: 1.0.0",
			"chart/templates/app.yaml":  fake.Deployment("app", "{{ .Values.image }}", 1),
			"chart/templates/hook.yaml": hook,
		},
		programs: programs{"hook": {Calls: []string{listConfigMaps}, ExitsOnFailure: true}},
	}.run(t)
	o.is(finding.Fail)
	assert.Contains(t, o.has("failing upgrade-failed").CausedBy, o.has("failing denial authorizer").ID)
	assert.Equal(t, []string{"app:1"}, o.images(1))
}

func TestANetworkProbeThatCannotRunIsNoPass(t *testing.T) {
	o := rehearsal{fields: "checkNetwork: true", timeout: "15s"}.run(t)
	o.cannotTell("running the network probe")
	assert.Empty(t, o.Findings)
}
