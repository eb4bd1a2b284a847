package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestDeletedObjects(t *testing.T) {
	const lost = "fail: 1 lost failing"
	deletedBy := func(u upgrade, agent string) {
		u.lose(theClaim)
		call := rbac.Call{Subject: "admin", Verb: "delete", Resource: "persistentvolumeclaims", Namespace: "shop", Name: "data"}
		u.step.Action, u.now.Calls.Deletions = evidence.Command, []evidence.Deletion{{Call: call, Agent: agent}}
	}
	cases{
		"nothing":   {"pass:", func(upgrade) {}},
		"a claim":   {lost, func(u upgrade) { u.lose(theClaim) }},
		"made anew": {lost, func(u upgrade) { u.now.Objects[theClaim].UID = "new" }},
		"held by its finalizer": {lost, func(u upgrade) {
			u.now.Objects[theClaim].Deleting, u.now.Objects[theClaim].Finalizers = noon, []string{"a"}
		}},
		"an ephemeral claim":       {"pass:", func(u upgrade) { u.lose(theClaim); u.before.Objects[theClaim].Owner.Kind = "Pod" }},
		"an empty namespace":       {"pass:", func(u upgrade) { u.lose(theNamespace) }},
		"a namespace with a claim": {"fail: 1 lost failing, 1 lost failing<lost", func(u upgrade) { u.lose(theNamespace, theClaim) }},
		"a CRD with an object":     {"fail: 1 lost failing, 1 lost failing<lost", func(u upgrade) { u.lose(theCRD, theItem) }},
		"a CRD with none": {"pass:", func(u upgrade) {
			u.before.Objects, u.now.Objects = u.before.Objects[:theItem], u.now.Objects[:theItem]
			u.lose(theCRD)
		}},
		"an object that the scenario still has": {lost, func(u upgrade) { u.lose(theItem) }},
		"one that it no longer has":             {"pass:", func(u upgrade) { u.now.Objects = u.now.Objects[:theItem] }},
		"one that another's upgrade replaces":   {lost, func(u upgrade) { u.now.Objects[theItem].UID = "new" }},
		"one that its own upgrade replaces": {"pass:", func(u upgrade) {
			u.now.Objects[theItem].UID, u.step.Installed = "new", []string{"mine"}
		}},
		"one that cannot be read": {"pass:", func(u upgrade) { u.lose(theItem); u.now.Unread = []string{"Item.shop.test"} }},
		"what a named namespace takes along": {"pass:", func(u upgrade) {
			u.step.Named = []evidence.Key{u.before.Objects[theNamespace].Key()}
			u.lose(theNamespace, theClaim, theItem)
		}},
		"by kubectl in a run step": {"pass:", func(u upgrade) { deletedBy(u, "kubectl") }},
		"by helm in a run step":    {lost, func(u upgrade) { deletedBy(u, "Helm") }},
	}.run(t)
}
