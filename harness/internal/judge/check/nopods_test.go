package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestWorkloadsWithNoPods(t *testing.T) {
	scaleDown := func(u upgrade) {
		state := &u.step.Settled.State
		state.Workloads[0], state.Pods = evidence.Workload{Ref: app, Observed: true}, nil
		u.before.Webhooks, u.now.Webhooks, u.now.Services[0].Ready = nil, nil, 0
	}
	cases{
		"by something else": {"fail: 1 unhealthy failing, 1 unreachable failing<unhealthy, 1 abandoned failing<unhealthy", scaleDown},
		"by the step": {"pass: 1 unhealthy warning, 1 unreachable warning<unhealthy, 1 abandoned warning<unhealthy", func(u upgrade) {
			scaleDown(u)
			declared := &evidence.Declaration{ZeroReplicas: true}
			u.now.Objects = append(u.now.Objects, evidence.Object{Ref: app, Group: "apps", UID: "d", Declared: declared})
		}},
	}.run(t)
}
