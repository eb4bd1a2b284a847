package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestDiagnose(t *testing.T) {
	type state = *evidence.State
	unready := func(s state) { s.Pods[1].Ready = false }
	missing := func(s state) { s.Pods = s.Pods[:1] }
	unschedulable := func(s state) { s.Pods[1].Ready, s.Pods[1].Reason = false, "Unschedulable" }
	// The first pod is being evicted; the cases are about the second.
	for _, c := range []struct {
		name, cause  string
		stuck, final bool
		spoil        func(state)
	}{
		{"a replacement is starting", finding.UnreadyPods, false, false, unready},
		{"a replacement is stuck", finding.UnreadyPods, true, true, unready},
		{"a replacement is not made yet", finding.EvictionRefused, false, false, missing},
		{"a replacement cannot be made", finding.UnreadyPods, true, true, missing},
		{"the status lags", finding.EvictionRefused, false, false, func(state) {}},
		{"no node fits", finding.NowhereToReschedule, false, true, unschedulable},
		{"no node fits until a pod has left", finding.NowhereToReschedule, false, false, func(s state) {
			unschedulable(s)
			s.Pods = append(s.Pods, evidence.Pod{Caller: evidence.Caller{Terminating: noon}})
		}},
		{"all must stay", finding.NeverAllows, false, true, func(s state) { s.Budgets[0].DesiredHealthy = 2 }},
		{"all must stay, says an old status", finding.EvictionRefused, false, false, func(s state) {
			s.Budgets[0].DesiredHealthy, s.Budgets[0].Observed = 2, false
		}},
		{"the controller failed", finding.BudgetNotComputed, false, true, func(s state) { s.Budgets[0].SyncFailed = "no scale" }},
		{"two budgets", finding.OverlappingBudgets, false, true, func(s state) { s.Pods[0].Budgets = []string{"app", "all"} }},
	} {
		s := twoReplicas()
		c.spoil(&s)
		block, final := diagnose(health.NewIndex(s), s.Pods[0], func(evidence.Ref) bool { return c.stuck })
		assert.Equal(t, c.cause, block.Cause, c.name)
		assert.Equal(t, c.final, final, c.name)
	}
}
