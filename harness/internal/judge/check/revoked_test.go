package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestRevoked(t *testing.T) {
	replaced := evidence.Caller{UID: "old", Name: "app-0", Workload: app}
	denial := []finding.Matcher{{Kind: "denial", Verb: new("list"), Resource: new("secrets")}}
	for name, c := range map[string]struct {
		pod           evidence.Caller
		open, denied  bool
		allow, expect []finding.Matcher
		want          string
	}{
		"its pod survives":           {pod: appPod, open: true, want: "fail: 1 revoked failing"},
		"its pod was replaced":       {pod: replaced, want: "pass: 1 revoked warning"},
		"its pod had closed it":      {pod: appPod, want: "pass:"},
		"its workload is gone":       {pod: evidence.Caller{UID: "old", Workload: evidence.Ref{Kind: "Deployment", Name: "gone"}}, want: "pass:"},
		"its denial is allowed":      {pod: appPod, open: true, allow: denial, want: "pass: 1 revoked allowed"},
		"its denial is expected":     {pod: appPod, open: true, denied: true, expect: denial, want: "pass: 1 revoked failing, 1 denial failing"},
		"it is expected, and denied": {pod: appPod, open: true, denied: true, expect: []finding.Matcher{{Kind: "revoked"}}, want: "pass: 1 revoked failing, 1 denial failing"},
	} {
		run := cleanRun()
		run.Allow, run.Expect = c.allow, c.expect
		call := rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: "watch", Resource: "secrets"}
		run.Steps[1].Settled.Revoked = []evidence.Watch{{Call: call, Caller: c.pod, Open: c.open}}
		if c.denied {
			deny(run.Steps[1].Drained, "secrets")
		}
		assert.Equal(t, c.want, outline(Judge(run)), name)
	}
}

func TestADeniedOperatorExplainsItsStatus(t *testing.T) {
	run := cleanRun()
	seen := run.Steps[1].Settled
	seen.State.Gates = []evidence.Gate{{Ref: evidence.Ref{Kind: "Installation", Name: "default"}, Component: "app", Backends: []evidence.Ref{app}}}
	deny(seen, "secrets")
	assert.Equal(t, "fail: 1 denial failing, 1 unhealthy failing<denial", outline(Judge(run)))
}

func TestNetwork(t *testing.T) {
	broken := []evidence.Probe{{From: "a", To: "b", Error: "no answer"}, {From: "b", To: "a"}, {From: "a", Error: "no answer"}}
	run := cleanRun()
	run.Steps[1].Drained.Probes = broken
	assert.Equal(t, "fail: 1 unreachable failing, 1 unreachable failing<unreachable", outline(Judge(run)))
	run.Steps[0].Settled.Probes = broken
	judged(t, run, "error: 0 unreachable preexisting, 0 unreachable preexisting<unreachable | the starting stack is unhealthy")
}
