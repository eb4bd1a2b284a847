package check

import "testing"

func TestFewerPods(t *testing.T) {
	shrink := func(u upgrade, kind string) {
		u.name()
		for i, count := range []int{2, 1} {
			state := &u.Steps[i].Settled.State
			state.Workloads[0].Kind, state.Pods[0].Workload.Kind = kind, kind
			w := &state.Workloads[0]
			w.Desired, w.Total, w.Updated, w.Ready = count, count, count, count
			if count == 2 {
				state.Pods = append(state.Pods, state.Pods[0])
			}
		}
	}
	cases{
		"a chart takes an agent off a node": {"fail: 1 unhealthy failing", func(u upgrade) { shrink(u, "DaemonSet"); u.leaveValues() }},
		"the user does":                     {"pass: 1 unhealthy warning", func(u upgrade) { shrink(u, "DaemonSet") }},
		"a chart lowers the replicas":       {"pass: 1 unhealthy warning", func(u upgrade) { shrink(u, "Deployment"); u.leaveValues() }},
		"the user lowers them":              {"pass:", func(u upgrade) { shrink(u, "Deployment") }},
	}.run(t)
}
