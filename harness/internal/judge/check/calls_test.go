package check

import (
	"testing"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// failCall has app fail a call five times, a second apart, until now.
func failCall(in *evidence.Inventory, verb, resource string, code int32) *evidence.FailingCall {
	in.Calls.Failing = append(in.Calls.Failing, evidence.FailingCall{
		Call:    rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: verb, Group: "shop.test", Resource: resource},
		Version: "v1", Caller: appPod, Count: 5, Previous: noon.Add(-time.Second), Last: evidence.Answer{At: noon, Code: code},
	})
	return &in.Calls.Failing[len(in.Calls.Failing)-1]
}

func TestFailingCalls(t *testing.T) {
	const fails = "fail: 1 api-error failing"
	status := func(name string) func(upgrade) {
		return func(u upgrade) {
			call := failCall(u.now, "update", "items", 404)
			call.Subresource, call.Namespace, call.Name = "status", "shop", name
		}
	}
	cases{
		"an API that is not served": {fails, func(u upgrade) { failCall(u.now, "list", "parts", 404) }},
		"it looked once":            {"pass:", func(u upgrade) { failCall(u.now, "list", "parts", 404).Count = 1 }},
		"it has given up":           {"pass:", func(u upgrade) { failCall(u.now, "list", "parts", 404); u.now.Calls.At = noon.Add(9 * time.Second) }},
		"it is backing off": {fails, func(u upgrade) {
			failCall(u.now, "list", "parts", 404).Previous = noon.Add(-8 * time.Second)
			u.now.Calls.At = noon.Add(20 * time.Second)
		}},
		"it is served by now":               {"pass:", func(u upgrade) { failCall(u.now, "list", "items", 404) }},
		"its pod is gone":                   {"pass:", func(u upgrade) { failCall(u.now, "list", "parts", 404).Caller.UID = "old" }},
		"the status of an object":           {fails, status("first")},
		"the status of one that is deleted": {"pass:", status("gone")},
		"a server error":                    {fails, func(u upgrade) { failCall(u.now, "list", "items", 500) }},
		"rejected":                          {fails, func(u upgrade) { failCall(u.now, "update", "items", 422) }},
		"a slow poller did so before": {"pass: 1 api-error preexisting", func(u upgrade) {
			failCall(u.before, "list", "parts", 404).Count = 1
			failCall(u.now, "list", "parts", 404)
		}},
		"a version that its CRD dropped": {"fail: 1 removed-api failing", func(u upgrade) {
			u.before.CRDs[0].Served = []string{"v1", "v1beta1"}
			failCall(u.now, "list", "items", 404).Version = "v1beta1"
		}},
		"a stale CRD, then the 404s, then the pods": {"fail: 1 api-error failing, 1 api-error failing<api-error, 1 unhealthy failing<api-error", func(u upgrade) {
			u.skipCRD("parts.shop.test", "")
			failCall(u.now, "list", "parts", 404)
			unready(u.step.Settled)
		}},
		"after a fault of the machine": {"error: | which may explain this", func(u upgrade) {
			u.step.InfraFault = &evidence.InfraFault{}
			failCall(u.now, "list", "items", 500)
		}},
	}.run(t)
}
