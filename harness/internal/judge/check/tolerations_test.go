package check

import "testing"

func TestLostTolerations(t *testing.T) {
	lose := func(u upgrade, kind, node string, selectsControlPlane bool) {
		u.name()
		for i := range 2 {
			state := &u.Steps[i].Settled.State
			w, pod := &state.Workloads[0], &state.Pods[0]
			w.Kind, pod.Workload.Kind, pod.Node = kind, kind, "test-"+node
			w.ToleratesControlPlane, w.NeedsControlPlane = i == 0, selectsControlPlane
		}
	}
	cases{
		"a chart takes an agent's away": {"fail: 1 unhealthy failing", func(u upgrade) {
			lose(u, "DaemonSet", "control-plane", false)
			u.leaveValues()
		}},
		"the user does":                  {"pass: 1 unhealthy warning", func(u upgrade) { lose(u, "DaemonSet", "control-plane", false) }},
		"an agent that is not there":     {"pass:", func(u upgrade) { lose(u, "DaemonSet", "worker", false) }},
		"pods that must run there":       {"fail: 1 unhealthy failing", func(u upgrade) { lose(u, "Deployment", "control-plane", true) }},
		"pods that may run on any other": {"pass:", func(u upgrade) { lose(u, "Deployment", "control-plane", false) }},
	}.run(t)
}
