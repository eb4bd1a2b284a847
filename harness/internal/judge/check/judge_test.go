package check

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

var (
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	app    = evidence.Ref{Kind: "Deployment", Namespace: "shop", Name: "app"}
	appPod = evidence.Caller{UID: "uid", Name: "app-1", Workload: app}
	budget = evidence.Ref{Kind: "PodDisruptionBudget", Namespace: "shop", Name: "app"}
)

func healthy() *evidence.Observation {
	return &evidence.Observation{State: evidence.State{
		Version: "v1.31.0", Nodes: []evidence.Node{{Name: "c-worker", Ready: true, Kubelet: "v1.31.0"}},
		Workloads: []evidence.Workload{{Ref: app, Observed: true, Desired: 1, Total: 1, Updated: 1, Ready: 1}},
		Pods:      []evidence.Pod{{Caller: appPod, Namespace: "shop", Phase: "Running", Ready: true, Images: []string{"app:2"}}},
	}}
}

// cleanRun passes. Each case spoils it in one way.
func cleanRun() *evidence.Run {
	return &evidence.Run{Cluster: "c", Planned: 2, Steps: []evidence.Step{
		{Window: evidence.Window{From: noon.Add(-time.Hour)}, Settled: healthy(), Drained: healthy(), Finished: true},
		{Index: 1, Settled: healthy(), Drained: healthy(), Finished: true, Upgrade: &evidence.Upgrade{
			Changed: map[string]int{"app": 1}, Want: []evidence.WantedImages{{Workload: app, Images: []string{"app:2"}}},
		}},
	}}
}

func deny(o *evidence.Observation, resource string) *evidence.Denial {
	o.Denials = append(o.Denials, evidence.Denial{
		Call:  rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: "list", Resource: resource},
		Class: rbac.Authorizer, Caller: appPod, Count: 1, Times: []time.Time{noon},
	})
	return &o.Denials[len(o.Denials)-1]
}

func unready(o *evidence.Observation) *evidence.Pod {
	o.State.Workloads[0].Ready, o.State.Pods[0].Ready = 0, false
	return &o.State.Pods[0]
}

// addBlock adds a drain in which the budget refuses to let app's pod go.
func addBlock(s *evidence.Step, kind evidence.DrainKind, cause finding.Cause) {
	last := &budgeted(2).Steps[0].Settled.State
	if cause == finding.UnreadyPods {
		last.Budgets[0].DesiredHealthy, last.Pods[1].Ready = 1, false
	}
	refused := evidence.Eviction{Pod: appPod, Answer: evidence.Answer{Code: 429}}
	s.Drains = append(s.Drains, evidence.Drain{Kind: kind, Evictions: []evidence.Eviction{refused}, Last: last})
}

func restart(o *evidence.Observation) {
	o.Disruptions = append(o.Disruptions, evidence.PodDisruption{At: noon, Pod: appPod, Restart: true})
}

// outline is "verdict: step kind status<causes, ...".
func outline(result result.Scenario) string {
	var parts []string
	for _, f := range result.Findings {
		part := fmt.Sprintf("%d %s %s", f.Step, f.Kind, f.Status)
		for _, id := range f.CausedBy {
			part += "<" + id[:strings.LastIndex(id, "-")]
		}
		parts = append(parts, part)
	}
	return strings.TrimSpace(string(result.Verdict) + ": " + strings.Join(parts, ", "))
}

// judged wants an outline. After a bar comes text that one of the errors must hold; with none, there is no error.
func judged(t *testing.T, run *evidence.Run, want string) result.Scenario {
	t.Helper()
	result := Judge(run)
	want, reason, hasErrors := strings.Cut(want, " | ")
	assert.Equal(t, want, outline(result))
	if hasErrors {
		assert.Contains(t, strings.Join(result.Errors, "\n"), reason)
	} else {
		assert.Empty(t, result.Errors)
	}

	saved, err := json.Marshal(run)
	require.NoError(t, err)
	var reread evidence.Run
	require.NoError(t, json.Unmarshal(saved, &reread))
	assert.Equal(t, result, Judge(&reread), "saved evidence is judged the same")
	written, err := json.Marshal(result)
	require.NoError(t, err)
	assert.NotContains(t, string(written), "null")
	return result
}

func TestJudge(t *testing.T) {
	type (
		run  = *evidence.Run
		step = *evidence.Step
	)
	around := evidence.Window{From: noon.Add(-time.Second), To: noon.Add(time.Second)}
	denialOf := func(resource string) []finding.Matcher {
		return []finding.Matcher{{Kind: "denial", Subject: new("*:shop:*"), Resource: &resource}}
	}
	for _, c := range []struct {
		name, want string
		spoil      func(r run, start, up step)
	}{
		{"nothing wrong", "pass:", func(run, step, step) {}},

		{"a new denial", "fail: 1 denial failing", func(_ run, _, up step) { deny(up.Settled, "a") }},
		{"one that only the drain shows", "fail: 1 denial failing", func(_ run, _, up step) { deny(up.Drained, "a") }},
		{"allowed by the step's end", "pass: 1 denial healed", func(_ run, _, up step) { deny(up.Settled, "a").AllowedNow = true }},
		{"healed at the start, real later", "fail: 0 denial healed, 1 denial failing", func(_ run, start, up step) {
			deny(start.Settled, "a").AllowedNow = true
			deny(up.Settled, "a")
		}},
		{"a later healing excuses nothing", "fail: 1 denial failing, 1 denial healed", func(_ run, _, up step) {
			deny(up.Settled, "a")
			deny(up.Drained, "a").AllowedNow = true
		}},
		{"an old denial", "pass: 0 denial preexisting", func(_ run, start, up step) { deny(start.Settled, "a"); deny(up.Settled, "a") }},
		{"an old denial, strictly", "fail: 0 denial preexisting", func(r run, start, _ step) { r.Strict = true; deny(start.Settled, "a") }},
		{"an old denial of another name", "fail: 0 denial preexisting, 1 denial failing", func(_ run, start, up step) {
			deny(start.Settled, "secrets").Name, deny(up.Settled, "secrets").Name = "one", "two"
		}},
		{"an old denial of another pod's name", "pass: 0 denial preexisting", func(_ run, start, up step) {
			deny(start.Settled, "pods").Name, deny(up.Settled, "pods").Name = "app-0", "app-1"
		}},
		{"an allowance", "pass: 1 denial allowed", func(r run, _, up step) { r.Allow = denialOf("a"); deny(up.Settled, "a") }},
		{"a pod that was stopping", "pass:", func(_ run, _, up step) { deny(up.Settled, "a").Caller.Terminating = noon }},
		{"an old pod still serving", "fail: 1 denial failing", func(_ run, _, up step) { deny(up.Settled, "a").Caller.Terminating = noon.Add(time.Second) }},
		{"a workload that the step removes", "pass: 1 denial warning", func(_ run, _, up step) {
			deny(up.Settled, "a").Caller = evidence.Caller{Name: "old-1", Workload: evidence.Ref{Kind: "Deployment", Name: "old"}, Terminating: noon.Add(time.Minute)}
		}},
		{"the Node authorizer", "pass:", func(_ run, _, up step) {
			d := deny(up.Settled, "a")
			d.Subject, d.Reason = "system:node:c-worker", "no relationship found"
		}},

		{"harm after a fault of the machine", "error: | which may explain this: Deployment shop/app", func(_ run, _, up step) {
			up.InfraFault, up.Failure = &evidence.InfraFault{}, &evidence.Failure{Message: "connection refused"}
			unready(up.Settled)
			addBlock(up, evidence.Roll, finding.UnreadyPods)
		}},
		{"harm before a fault of the machine", "fail: 1 unhealthy failing, 1 undrainable failing<unhealthy", func(_ run, _, up step) {
			up.InfraFault = &evidence.InfraFault{Since: noon}
			unready(up.Settled)
			addBlock(up, evidence.Trial, finding.UnreadyPods)
		}},
		{"a fault of the machine excuses no denial", "fail: 1 denial failing | which may explain this", func(_ run, _, up step) {
			up.InfraFault = &evidence.InfraFault{}
			deny(up.Settled, "a")
			unready(up.Settled)
		}},
		{"a fault of the machine that did no harm", "pass:", func(_ run, _, up step) { up.InfraFault = &evidence.InfraFault{} }},

		{"one chain", "fail: 1 denial failing, 1 unhealthy failing<denial, 1 undrainable failing<unhealthy", func(_ run, _, up step) {
			deny(up.Settled, "a")
			unready(up.Settled)
			addBlock(up, evidence.Trial, finding.UnreadyPods)
		}},
		{"an old probe is not blamed", "fail: 0 denial preexisting, 1 unhealthy failing", func(_ run, start, up step) {
			deny(start.Settled, "a")
			deny(up.Settled, "a")
			unready(up.Settled)
		}},
		{"an old denial that now harms", "fail: 0 denial preexisting, 1 denial failing, 1 unhealthy failing<denial", func(_ run, start, up step) {
			deny(start.Settled, "a")
			deny(up.Settled, "a").Count = 9
			unready(up.Settled)
		}},
		{"a healed denial that killed its pod", "fail: 1 denial failing, 1 unhealthy failing<denial", func(_ run, _, up step) {
			deny(up.Settled, "a").AllowedNow = true
			restart(up.Settled)
		}},
		{"a restart at the start excuses no other", "fail: 0 unhealthy preexisting, 1 unhealthy failing", func(_ run, start, up step) { restart(start.Settled); restart(up.Settled) }},
		{"a restart with the API server", "pass:", func(r run, _, up step) { r.APIServerStarts = []evidence.Window{around}; restart(up.Settled) }},
		{"a pod that flaps", "fail: 1 unhealthy failing", func(_ run, _, up step) {
			up.Settled.Disruptions = []evidence.PodDisruption{{Pod: appPod}, {Pod: appPod}}
		}},
		{"old pods serve, new ones cannot be made", "fail: 1 unhealthy failing", func(_ run, _, up step) { up.Settled.State.Workloads[0].Updated = 0 }},
		{"a generation not yet seen", "fail: 1 unhealthy failing", func(_ run, _, up step) { up.Settled.State.Workloads[0].Observed = false }},

		{"an old block", "pass: 0 undrainable preexisting", func(_ run, start, up step) {
			addBlock(start, evidence.Trial, finding.NeverAllows)
			addBlock(up, evidence.Trial, finding.NeverAllows)
		}},
		{"an old block stops a roll", "fail: 0 undrainable preexisting, 1 undrainable failing, 1 upgrade-failed failing<undrainable", func(_ run, start, up step) {
			addBlock(start, evidence.Trial, finding.NeverAllows)
			addBlock(up, evidence.Roll, finding.NeverAllows)
			up.Failure, up.Drained = &evidence.Failure{Message: "stopped"}, nil
		}},
		{"a deprecated API", "pass: 1 deprecated-api warning", func(_ run, _, up step) { up.Settled.APIUses = []evidence.APIUse{{Count: 9}} }},
		{"a removed API, tried once", "pass: 1 removed-api warning", func(_ run, _, up step) { up.Settled.APIUses = []evidence.APIUse{{Removed: true, Count: 1}} }},
		{"a removed API, needed", "fail: 1 removed-api failing", func(_ run, _, up step) { up.Settled.APIUses = []evidence.APIUse{{Removed: true, Count: 9}} }},

		{"nothing changed", "error: | step 1 changed no object", func(_ run, _, up step) { up.Upgrade.Changed["app"] = 0 }},
		{"the old image still runs", "error: | is not running its new version (app:3)", func(_ run, _, up step) { up.Upgrade.Want[0].Images = []string{"app:3"} }},
		{"an old kubelet", "error: | the kubelet on worker reports v1.30.0", func(_ run, _, up step) {
			up.Upgrade.Kubernetes, up.Settled.State.Nodes[0].Kubelet = "v1.31.0", "v1.30.0"
		}},
		{"an object lost", "error: | Namespace kube-system did not survive", func(_ run, _, up step) {
			up.Upgrade.UIDsBefore = map[string]string{"Namespace kube-system": "a"}
			up.Upgrade.UIDsAfter = map[string]string{"Namespace kube-system": "b"}
		}},
		{"a gap in the log", "error: | step 1: dead", func(_ run, _, up step) { up.Drained.Gaps = []string{"dead"} }},
		{"a gap hides no finding", "fail: 1 denial failing | step 1: dead", func(_ run, _, up step) { up.Settled.Gaps = []string{"dead"}; deny(up.Settled, "a") }},
		{"never settled", "error: | did not settle: a lease", func(_ run, _, up step) { up.Settled.Pending = []string{"a lease"} }},
		{"steps that never ran", "error: | ended in step 1 of 2", func(r run, _, _ step) { r.Planned = 3 }},
		{"kubeadm's health check was late", "error: | overloaded", func(_ run, _, up step) { up.Failure = &evidence.Failure{Message: "[ERROR CreateJob] did not complete"} }},
		{"no trial drain", "error: | ended in step 1 of 1", func(_ run, _, up step) { up.Drained, up.Finished = nil, false }},
		{"a pull that fails", "error: | cannot pull an image", func(_ run, _, up step) {
			unready(up.Settled).Reason = "ImagePullBackOff"
			addBlock(up, evidence.Trial, finding.UnreadyPods)
		}},
		{"a pull that starts again after the drain", "error: | cannot pull an image", func(_ run, _, up step) {
			unready(up.Settled).Reason, unready(up.Drained).Reason = "ImagePullBackOff", "ContainerCreating"
		}},
		{"what the drain does not bring back", "fail: 1 unhealthy failing", func(_ run, _, up step) { unready(up.Drained) }},
		{"a broken start, strictly", "error: 0 unhealthy preexisting | the starting stack is unhealthy", func(r run, start, _ step) { r.Strict = true; unready(start.Settled) }},

		{"reproduced", "pass: 1 denial failing, 1 unhealthy failing<denial", func(r run, _, up step) {
			r.Expect = denialOf("a")
			deny(up.Settled, "a")
			unready(up.Settled)
		}},
		{"not reproduced", "fail:", func(r run, _, _ step) { r.Expect = denialOf("a") }},
		{"only healed", "fail: 1 denial healed", func(r run, _, up step) { r.Expect = denialOf("a"); deny(up.Settled, "a").AllowedNow = true }},
		{"more than expected", "fail: 1 denial failing, 1 denial failing", func(r run, _, up step) {
			r.Expect = denialOf("a")
			deny(up.Settled, "a")
			deny(up.Settled, "b")
		}},
		{"expected, and the log was dead", "error: | step 1: dead", func(r run, _, up step) { r.Expect, up.Settled.Gaps = denialOf("a"), []string{"dead"} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := cleanRun()
			c.spoil(r, &r.Steps[0], &r.Steps[1])
			assert.Equal(t, c.name == "reproduced", judged(t, r, c.want).Reproduced)
		})
	}
}

func TestIDsAreTheSameInEveryRun(t *testing.T) {
	id := func(cluster, pod string) string {
		r := cleanRun()
		d := deny(r.Steps[1].Settled, "leases")
		r.Cluster, d.Subject, d.Name, d.Caller.Name = cluster, "system:node:"+cluster+"-worker", "lock-"+pod, pod
		return Judge(r).Findings[0].ID
	}
	assert.Equal(t, id("rehearse-a", "app-1"), id("rehearse-b", "app-2"))
}

func TestAnAllowanceThatMatchesNothingIsNoted(t *testing.T) {
	r := cleanRun()
	r.Allow = []finding.Matcher{{Pos: input.Pos{File: "s.yaml", Line: 9}, Kind: "denial"}}
	assert.Equal(t, []string{"the allowance at s.yaml:9 matched nothing"}, Judge(r).Notes)
}
