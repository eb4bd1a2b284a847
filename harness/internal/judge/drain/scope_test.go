package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestCompare(t *testing.T) {
	type state = *evidence.State
	add := func(w evidence.Workload) func(state) {
		w.Revision = "1"
		return func(s state) { s.Workloads = append(s.Workloads, w) }
	}
	agent := evidence.Ref{Kind: "DaemonSet", Name: "agent"}
	for name, c := range map[string]struct {
		step func(state)
		want Change
	}{
		"nothing":            {func(state) {}, Change{}},
		"a pod":              {func(s state) { s.Pods = nil }, Change{}},
		"a Job":              {add(evidence.Workload{Ref: evidence.Ref{Kind: "Job"}}), Change{}},
		"a workload":         {func(s state) { s.Workloads[0].Revision = "2" }, Change{Any: true}},
		"a budget is gone":   {func(s state) { s.Budgets = nil }, Change{Any: true}},
		"a webhook":          {func(s state) { s.Webhooks = map[string]string{"a": "1"} }, Change{Any: true}},
		"a DaemonSet":        {add(evidence.Workload{Ref: agent}), Change{Any: true}},
		"a network's agents": {add(evidence.Workload{Ref: agent, HostNetwork: true}), Change{Any: true, Network: true}},
		"CoreDNS":            {add(evidence.Workload{Ref: CoreDNS}), Change{Any: true, Network: true}},
		"Kubernetes":         {func(s state) { s.Version = "v1.31.0" }, Change{Any: true, Network: true}},
	} {
		after := twoReplicas()
		c.step(&after)
		assert.Equal(t, c.want, Compare(twoReplicas(), after), name)
	}
}

func TestMoves(t *testing.T) {
	of := func(workload evidence.Ref) evidence.Pod {
		return evidence.Pod{Caller: evidence.Caller{Workload: workload}}
	}
	finished, covered := of(app), of(CoreDNS)
	finished.Phase, covered.Budgets = "Succeeded", []string{"dns"}
	assert.True(t, Change{}.Moves(of(app)))
	assert.False(t, Change{}.Moves(finished))
	assert.False(t, Change{Network: true}.Moves(of(evidence.Ref{Kind: "Pod"})))
	assert.False(t, Change{}.Moves(of(CoreDNS)))
	assert.True(t, Change{}.Moves(covered))
	assert.True(t, Change{Network: true}.Moves(of(CoreDNS)))
}
