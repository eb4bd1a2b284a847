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

func TestMovedNodePorts(t *testing.T) {
	move := func(u upgrade, to int64, pinned bool) {
		u.before.Identities = []evidence.Identity{{Ref: cart, UID: "old", NodePorts: map[int64]int64{443: 30001}}}
		u.now.Identities = []evidence.Identity{{Ref: cart, UID: "new", NodePorts: map[int64]int64{443: to}, Pinned: pinned}}
	}
	cases{
		"drawn anew":            {"fail: 1 lost failing", func(u upgrade) { move(u, 30002, false) }},
		"chosen":                {"pass: 1 lost warning", func(u upgrade) { move(u, 30002, true) }},
		"made anew, and pinned": {"pass:", func(u upgrade) { move(u, 30001, true) }},
	}.run(t)
}

// leaveValues has the step upgrade app's chart with the same values.
func (u upgrade) leaveValues() {
	u.step.SameValues = []string{"app"}
	ref := u.step.Settled.State.Workloads[0].Ref
	u.now.Objects = append(u.now.Objects, evidence.Object{Ref: ref, Group: "apps", UID: "d", Declared: &evidence.Declaration{Component: "app"}})
}

func TestLostCloudRoles(t *testing.T) {
	runAs := func(u upgrade, name string, hasRole bool) {
		account := func(o *evidence.Observation, name string, hasRole bool) {
			o.State.Pods[0].ServiceAccount = name
			ref := evidence.Ref{Kind: "ServiceAccount", Namespace: "shop", Name: name}
			o.Inventory.Identities = []evidence.Identity{{Ref: ref, UID: name, CloudRole: hasRole}}
		}
		account(u.Steps[0].Settled, "app", true)
		account(u.step.Settled, name, hasRole)
	}
	cases{
		"kept":                    {"pass:", func(u upgrade) { runAs(u, "app", true); u.leaveValues() }},
		"the chart drops it":      {"fail: 1 lost failing", func(u upgrade) { runAs(u, "app", false); u.leaveValues() }},
		"the chart renames it":    {"fail: 1 lost failing", func(u upgrade) { runAs(u, "other", true); u.leaveValues() }},
		"the user changes values": {"pass: 1 lost warning", func(u upgrade) { runAs(u, "app", false) }},
	}.run(t)
}
