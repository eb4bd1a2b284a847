package check

import (
	"testing"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestRecreatedAccounts(t *testing.T) {
	recreate := func(u upgrade) {
		account := evidence.Ref{Kind: "ServiceAccount", Namespace: "shop", Name: "app"}
		u.before.Identities = []evidence.Identity{{Ref: account, UID: "old"}}
		u.now.Identities = []evidence.Identity{{Ref: account, UID: "new", Created: noon}}
		u.step.Settled.State.Pods[0].ServiceAccount = "app"
		u.now.Calls.Last = []evidence.LastCall{{Pod: appPod.UID, At: noon.Add(5 * time.Second)}}
	}
	cases{
		"its pod stays":          {"fail: 1 lost failing", recreate},
		"the account stays too":  {"pass:", func(u upgrade) { recreate(u); u.now.Identities[0].UID = "old" }},
		"its pod makes no calls": {"pass:", func(u upgrade) { recreate(u); u.now.Calls.Last = nil }},
		"its pod is replaced":    {"pass:", func(u upgrade) { recreate(u); u.Steps[0].Settled.State.Pods[0].UID = "gone" }},
		"its token is renewed":   {"pass:", func(u upgrade) { recreate(u); u.now.Calls.Last[0].At = noon.Add(time.Minute) }},
		"it then turns unready":  {"fail: 1 lost failing, 1 unhealthy failing<lost", func(u upgrade) { recreate(u); unready(u.step.Settled) }},
	}.run(t)
}

func TestRecreatedBalancers(t *testing.T) {
	recreate := func(u upgrade) {
		u.before.Identities, u.now.Identities = []evidence.Identity{{Ref: cart, UID: "old"}}, []evidence.Identity{{Ref: cart, UID: "new"}}
	}
	cases{
		"made anew":    {"fail: 1 lost failing", recreate},
		"kept":         {"pass:", func(u upgrade) { recreate(u); u.now.Identities[0].UID = "old" }},
		"pinned":       {"pass:", func(u upgrade) { recreate(u); u.before.Identities[0].Pinned, u.now.Identities[0].Pinned = true, true }},
		"another type": {"pass: 1 lost warning", func(u upgrade) { recreate(u); u.now.Identities = nil }},
		"under a new name": {"fail: 1 lost failing, 1 unreachable warning", func(u upgrade) {
			recreate(u)
			u.before.Webhooks, u.now.Webhooks = nil, nil
			u.now.Identities[0].Name, u.now.Services[0].Name = "edge", "edge"
		}},
	}.run(t)
}
