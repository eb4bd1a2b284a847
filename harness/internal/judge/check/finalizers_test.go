package check

import (
	"testing"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestStuckDeleting(t *testing.T) {
	cleanUp := func(u upgrade, finalizers ...string) *evidence.Observation {
		u.step.Cleanup = stocked()
		item := &u.step.Cleanup.Inventory.Objects[theItem]
		item.Deleting, item.Finalizers = noon, finalizers
		return u.step.Cleanup
	}
	heldPod := func(phase string) func(upgrade) {
		return func(u upgrade) {
			old := evidence.Pod{Caller: evidence.Caller{UID: "old", Workload: app, Terminating: noon}, Phase: phase, Finalizers: []string{"a"}}
			u.step.Settled.State.Pods = append(u.step.Settled.State.Pods, old)
		}
	}
	external := func(age time.Duration) func(upgrade) {
		return func(u upgrade) {
			u.External, u.NoBaseline, u.Planned, u.Steps = true, true, 1, u.Steps[:1]
			u.before.Objects[theItem].Deleting, u.before.Objects[theItem].Finalizers = noon.Add(-age), []string{"a"}
		}
	}
	cases{
		"it goes":                 {"pass:", func(u upgrade) { cleanUp(u) }},
		"a finalizer holds it":    {"fail: 1 unhealthy failing", func(u upgrade) { cleanUp(u, "a") }},
		"a denial in passing":     {"pass: 1 denial warning", func(u upgrade) { deny(cleanUp(u), "items") }},
		"a denial that holds it":  {"fail: 1 denial failing, 1 unhealthy failing<denial", func(u upgrade) { deny(cleanUp(u, "a"), "items") }},
		"a pod that has ended":    {"fail: 1 unhealthy failing", heldPod("Succeeded")},
		"a pod that is stopping":  {"pass:", heldPod("Running")},
		"in a cluster in use":     {"pass:", external(time.Minute)},
		"there, and for too long": {"fail: 0 unhealthy failing", external(time.Hour)},
	}.run(t)
}
