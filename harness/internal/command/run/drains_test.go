package run_test

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func guarded(image string, minAvailable int) string {
	return fake.Join(fake.Deployment("app", image, 2), fake.Budget("app", minAvailable))
}

func TestTheUpgradeFindsTheStartingStackAsItWasInstalled(t *testing.T) {
	for name, minAvailable := range map[string]int{"a loose budget": 1, "a budget that refuses": 2} {
		t.Run(name, func(t *testing.T) {
			found := map[string]string{}
			o := rehearsal{
				old: guarded("app:1", minAvailable), next: guarded("app:2", 1), fields: "drain: always",
				at: moments{"step 1, ": func(o *outcome) {
					pods, err := o.cluster.Client().CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
					require.NoError(t, err)
					for _, pod := range pods.Items {
						found[string(pod.UID)] = pod.Spec.NodeName
					}
				}},
			}.run(t)
			o.is(finding.Pass)
			installed := map[string]string{}
			for _, pod := range o.evidence.Steps[0].Settled.State.Pods {
				installed[pod.UID] = pod.Node
			}
			assert.Len(t, installed, 4)
			assert.Equal(t, installed, found)
		})
	}
}

func TestWhatATrialDrainEvicts(t *testing.T) {
	const cni = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cni}
spec:
  selector: {matchLabels: {app: cni}}
  template: {metadata: {labels: {app: cni}}, spec: {hostNetwork: true, containers: [{name: main, image: cni}]}}`
	files := map[string]string{
		"cni.yaml": cni, "narrow.yaml": fake.Role("app", "pods"), "other.yaml": fake.Role("other", "pods"),
	}
	with := func(step, drain string) string { return strings.Replace(step, "{", "{drain: "+drain+", ", 1) }
	for _, c := range []struct {
		name, fields, steps string
		app, dns            int
	}{
		{name: "auto after an upgrade", steps: upgradeApp, app: 2},
		{name: "auto after a wait", steps: waitForApp},
		{name: "auto after a change to the network", steps: "{apply: [cni.yaml]}", app: 2, dns: 2},
		{name: "auto after a role is narrowed", steps: "{apply: [narrow.yaml]}", app: 2},
		{name: "auto after a role is added", steps: "{apply: [other.yaml]}"},
		{name: "always on the scenario", fields: "drain: always", steps: waitForApp, app: 2},
		{name: "never on the scenario", fields: "drain: never", steps: upgradeApp},
		{name: "always on the step", fields: "drain: never", steps: with(waitForApp, "always"), app: 2},
		{name: "never on the step", fields: "drain: always", steps: with(upgradeApp, "never")},
		{name: "auto on the step", fields: "drain: always", steps: with(waitForApp, "auto")},
		{name: "a scenario with no steps", steps: " ", app: 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := rehearsal{
				old: fake.Join(guarded("app:1", 1), fake.Role("app", "pods", "services")), next: guarded("app:2", 1),
				fields: c.fields, steps: c.steps, files: files,
			}.run(t)
			o.is(finding.Pass)
			app, dryRuns := o.evictions("app-")
			dns, _ := o.evictions("coredns-")
			assert.Equal(t, c.app, app)
			assert.Equal(t, c.dns, dns)
			assert.Equal(t, 2*len(o.Steps), dryRuns, "dry runs follow every step")
			assert.Equal(t, c.app > 0, o.cordoned())
			for _, node := range o.evidence.Before(len(o.Steps)).State.Nodes {
				assert.False(t, node.Cordoned)
			}
		})
	}
}

// guard is an operator that keeps a budget shut, and lifts it a while after a cordon for as long as it works.
func guard(works *atomic.Bool) func(*outcome) {
	return func(o *outcome) {
		o.cluster.Apply(fake.Budget("app", 2))
		o.cluster.Intercept(func(r fake.Request) error {
			switch {
			case r.Resource != "nodes" || r.Verb != "patch":
			case !bytes.Contains(r.Body, []byte(`"unschedulable":true`)):
				o.cluster.Apply(fake.Budget("app", 2))
			case works.Load():
				time.AfterFunc(15*time.Second, func() { o.cluster.Apply(fake.Budget("app", 0)) })
			}
			return nil
		})
	}
}

func TestAnOperatorsBudget(t *testing.T) {
	for _, c := range []struct {
		name          string
		before, after bool
		verdict       finding.Verdict
		want          string
	}{
		{"lifted after each cordon", true, true, finding.Pass, ""},
		{"lifted only before the upgrade", true, false, finding.Fail, "failing undrainable never-allows"},
		{"never lifted", false, false, finding.Pass, "preexisting undrainable never-allows"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var works atomic.Bool
			works.Store(c.before)
			o := rehearsal{timeout: "90s", at: moments{
				"step 0, ": guard(&works),
				"step 1, ": func(*outcome) { works.Store(c.after) },
			}}.run(t)
			o.is(c.verdict)
			if c.want == "" {
				assert.Empty(t, o.Findings)
				return
			}
			assert.Equal(t, "PodDisruptionBudget default/app", o.has(c.want).Object)
			assert.Len(t, o.ofKind(finding.Undrainable), 1)
		})
	}
}

func TestABudgetThatTheUpgradeBrings(t *testing.T) {
	second := strings.Replace(fake.Budget("app", 1), "name: app", "name: second", 1)
	for want, r := range map[string]rehearsal{
		"failing undrainable never-allows":        {next: guarded("app:2", 2)},
		"warning undrainable never-allows":        {next: guarded("app:2", 2), fields: "drain: never"},
		"failing undrainable overlapping-budgets": {next: fake.Join(guarded("app:2", 1), second)},
	} {
		t.Run(want, func(t *testing.T) { assert.Equal(t, 1, r.run(t).has(want).Step) })
	}
}

func TestAPodInATerminatingNamespaceIsWaitedOut(t *testing.T) {
	doomed := strings.ReplaceAll(fake.Deployment("slow", "slow", 1), "namespace: default", "namespace: doomed")
	o := rehearsal{
		programs: programs{"slow": {StopTime: 25 * time.Second}},
		at: moments{
			"step 0, ": func(o *outcome) {
				o.cluster.Apply(fake.Join("{apiVersion: v1, kind: Namespace, metadata: {name: doomed}}", doomed))
			},
			"step 1, ": func(o *outcome) {
				var once sync.Once
				namespaces := o.cluster.Client().CoreV1().Namespaces()
				o.cluster.Intercept(func(r fake.Request) (err error) {
					if r.Subresource == "eviction" && r.Namespace == "doomed" {
						once.Do(func() { err = namespaces.Delete(r.Context, "doomed", metav1.DeleteOptions{}) })
					}
					return err
				})
			},
		},
	}.run(t)
	o.is(finding.Pass)
	assert.Empty(t, o.ofKind(finding.Undrainable))
	var asked evidence.Eviction
	for _, d := range o.evidence.Steps[1].Drains {
		for _, e := range d.Evictions {
			if e.Pod.Workload.Name == "slow" {
				asked = e
			}
		}
	}
	assert.Contains(t, asked.Answer.Causes, "NamespaceTerminating")
	assert.NotZero(t, asked.Gone)
}

func TestATrialDrainExcusesNoRestartOfAPodThatItLeftAlone(t *testing.T) {
	o := rehearsal{at: moments{"step 1: trial drain": func(o *outcome) {
		o.cluster.SetProgram("coredns:1", fake.Program{Crashes: 1})
	}}}.run(t)
	o.is(finding.Fail)
	assert.Equal(t, "Deployment kube-system/coredns", o.has("failing unhealthy restarted").Object)
}
