package check

import (
	"slices"
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestWebhooks(t *testing.T) {
	staleCertificate := func(in *evidence.Inventory) { in.Webhooks[0].Handshakes[0].Error = "unknown authority" }
	cases{
		"a stale certificate": {"fail: 1 unreachable failing", func(u upgrade) { staleCertificate(u.now) }},
		"it never answered":   {"pass: 0 unreachable preexisting", func(u upgrade) { staleCertificate(u.before); staleCertificate(u.now) }},
		"twenty on one port": {"fail: 1 unreachable failing", func(u upgrade) {
			staleCertificate(u.now)
			u.now.Webhooks = slices.Repeat(u.now.Webhooks, 20)
		}},
		"a new one that is ignored": {"pass: 1 unreachable warning", func(u upgrade) {
			staleCertificate(u.now)
			u.before.Webhooks, u.now.Webhooks[0].Ignored = nil, true
		}},
		"the port, the webhook, the update": {"fail: 1 unreachable failing, 1 unreachable failing<unreachable, 1 api-error failing<unreachable", func(u upgrade) {
			u.now.Services[0].Ports[0].Connections[0].Error, u.now.Webhooks[0].Handshakes[0].Error = "refused", "refused"
			u.now.Objects[theItem].Declared.Update = evidence.Answer{At: noon, Code: 500, Message: `failed calling webhook "check.shop.test"`}
		}},
		"a pod that its own webhook fails is no cycle": {"fail: 1 unhealthy failing, 1 unreachable failing<unhealthy, 1 api-error failing<unreachable", func(u upgrade) {
			staleCertificate(u.now)
			unready(u.step.Settled)
			failCall(u.now, "update", "items", 500).Last.Message = `failed calling webhook "check.shop.test"`
		}},
	}.run(t)
}
