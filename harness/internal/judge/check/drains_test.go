package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// budgeted gives app a second replica, a second node, and a budget that wants this many healthy.
func budgeted(desiredHealthy int) *evidence.Run {
	run := cleanRun()
	for _, o := range run.Observations() {
		s := &o.State
		s.Nodes = append(s.Nodes, evidence.Node{Name: "c-worker2", Ready: true})
		s.Workloads[0] = evidence.Workload{Ref: app, Observed: true, Desired: 2, Total: 2, Updated: 2, Ready: 2, Placement: "a"}
		s.Pods[0].Budgets = []string{"app"}
		s.Pods = append(s.Pods, s.Pods[0])
		s.Pods[1].UID = "other"
		s.Budgets = []evidence.Budget{{Ref: budget, Observed: true, DesiredHealthy: desiredHealthy}}
	}
	return run
}

// asked adds a drain that asks for the first pod's eviction. It gives the last sample of one that was refused.
func asked(step *evidence.Step, kind evidence.DrainKind, code int32) *evidence.State {
	dryRun := kind == evidence.DryRun || kind == evidence.Cordon
	d := evidence.Drain{Kind: kind, Evictions: []evidence.Eviction{{Pod: appPod, DryRun: dryRun, Answer: evidence.Answer{Code: code}}}}
	if code == 429 {
		d.Last = &budgeted(step.Settled.State.Budgets[0].DesiredHealthy).Steps[0].Settled.State
	}
	step.Drains = append(step.Drains, d)
	return d.Last
}

func TestABudgetIsJudgedAfterTheCordon(t *testing.T) {
	for _, c := range []struct {
		name          string
		before, after int32
		want          string
	}{
		{"lifted both times", 201, 201, "pass:"},
		{"lifted before, and not now", 201, 429, "fail: 1 undrainable failing"},
		{"never lifted", 429, 429, "pass: 0 undrainable preexisting"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := budgeted(2)
			asked(&run.Steps[0], evidence.DryRun, 429)
			asked(&run.Steps[0], evidence.Cordon, c.before)
			asked(&run.Steps[1], evidence.DryRun, 429)
			asked(&run.Steps[1], evidence.Trial, c.after)
			judged(t, run, c.want)
		})
	}
}

func TestARefusalWithNoCordon(t *testing.T) {
	run := budgeted(2)
	step := &run.Steps[1]
	step.Drained, step.Finished = nil, true
	asked(step, evidence.DryRun, 429)
	assert.Contains(t, judged(t, run, "pass: 1 undrainable warning").Findings[0].Message, "no node was cordoned")
	run.External = true
	judged(t, run, "fail: 1 undrainable failing")
	step.Settled.State.Budgets[0].Owner = evidence.Ref{Kind: "Cluster", Name: "db"}
	judged(t, run, "pass: 1 undrainable warning")
}

func TestAPodWithNowhereToGo(t *testing.T) {
	const isNew, isOld = "fail: 1 undrainable failing", "pass: 1 undrainable warning"
	for name, c := range map[string]struct {
		want   string
		change func(start, last *evidence.State)
	}{
		"as at the start":   {isOld, func(_, _ *evidence.State) {}},
		"a new placement":   {isNew, func(_, last *evidence.State) { last.Workloads[0].Placement = "b" }},
		"a new taint":       {isNew, func(_, last *evidence.State) { last.Nodes[1].Placement = "b" }},
		"a stricter budget": {isNew, func(start, _ *evidence.State) { start.Budgets[0].DesiredHealthy = 0 }},
		"a new budget":      {isNew, func(start, _ *evidence.State) { start.Pods[0].Budgets, start.Pods[1].Budgets = nil, nil }},
		"no room":           {isNew, func(_, last *evidence.State) { last.Pods[1].Message = "1 Insufficient cpu" }},
		"only one node":     {isOld, func(_, last *evidence.State) { last.Nodes, last.Workloads[0].Placement = last.Nodes[:1], "b" }},
		"a slow pull": {"error: | waited in vain for Deployment shop/app to pull an image", func(_, last *evidence.State) {
			last.Pods[1].Reason = "Pulling"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run := budgeted(1)
			last := asked(&run.Steps[1], evidence.Trial, 429)
			last.Pods[1].Ready, last.Pods[1].Reason = false, "Unschedulable"
			c.change(&run.Steps[0].Settled.State, last)
			c.change(&run.Steps[0].Drained.State, last)
			judged(t, run, c.want)
		})
	}
}

func TestAReplacementThatStaysUnreadyExplainsTheBlock(t *testing.T) {
	run := budgeted(1)
	step := &run.Steps[1]
	asked(step, evidence.Trial, 429).Pods[1].Ready = false
	deny(step.Drained, "pods")
	unready(step.Drained)
	judged(t, run, "fail: 1 denial failing, 1 unhealthy failing<denial, 1 undrainable failing<unhealthy")
}
