package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

func TestDiagnose(t *testing.T) {
	// Of two replicas, one must stay healthy. The first is being evicted; the cases are about the second.
	for _, c := range []struct {
		name, cause    string
		stuck, certain bool
		spoil          func(s *evidence.State, other *evidence.Pod)
	}{
		{"a replacement is starting", UnreadyPods, false, false, func(_ *evidence.State, p *evidence.Pod) { p.Ready = false }},
		{"a replacement is stuck", UnreadyPods, true, true, func(_ *evidence.State, p *evidence.Pod) { p.Ready = false }},
		{"a replacement is not made yet", Refused, false, false, func(s *evidence.State, _ *evidence.Pod) { s.Pods = s.Pods[:1] }},
		{"a replacement cannot be made", UnreadyPods, true, true, func(s *evidence.State, _ *evidence.Pod) { s.Pods = s.Pods[:1] }},
		{"the status lags", Refused, false, false, func(*evidence.State, *evidence.Pod) {}},
		{"no node fits", NowhereToReschedule, false, true, func(_ *evidence.State, p *evidence.Pod) { p.Ready, p.Reason = false, "Unschedulable" }},
		{"no node fits until a pod has left", NowhereToReschedule, false, false, func(s *evidence.State, p *evidence.Pod) {
			p.Ready, p.Reason = false, "Unschedulable"
			s.Pods = append(s.Pods, evidence.Pod{Caller: evidence.Caller{Terminating: noon}})
		}},
		{"all must stay", NeverAllows, false, true, func(s *evidence.State, _ *evidence.Pod) { s.Budgets[0].DesiredHealthy = 2 }},
		{"all must stay, says an old status", Refused, false, false, func(s *evidence.State, _ *evidence.Pod) {
			s.Budgets[0].DesiredHealthy, s.Budgets[0].Observed = 2, false
		}},
		{"the controller failed", BudgetBroken, false, true, func(s *evidence.State, _ *evidence.Pod) { s.Budgets[0].SyncFailed = "no scale" }},
		{"two budgets", OverlappingBudgets, false, true, func(s *evidence.State, _ *evidence.Pod) {
			s.Budgets = append(s.Budgets, evidence.Budget{Ref: evidence.Ref{Kind: budget.Kind, Namespace: "shop", Name: "all"}})
			s.Pods[0].Budgets = []string{"app", "all"}
		}},
	} {
		state := healthy().State
		state.Workloads[0].Desired, state.Pods[0].Budgets = 2, []string{"app"}
		state.Pods = append(state.Pods, state.Pods[0])
		state.Budgets = []evidence.Budget{{Ref: budget, Observed: true, DesiredHealthy: 1}}
		c.spoil(&state, &state.Pods[1])
		block, certain := NewCensus(state).Diagnose(state.Pods[0], func(evidence.Ref) bool { return c.stuck })
		assert.Equal(t, c.cause, block.Cause, c.name)
		assert.Equal(t, c.certain, certain, c.name)
	}
}
