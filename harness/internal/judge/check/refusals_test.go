package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const (
	newSelector = `Deployment.apps "app" is invalid: spec.selector: Invalid value: {"app":"b"}: field is immutable`
	newRole     = `RoleBinding.rbac.authorization.k8s.io "app" is invalid: roleRef: Invalid value: {}: cannot change roleRef`
)

// refusedBy gives a run whose last step fails with a message. Its component has objects named app in shop.
func refusedBy(message evidence.UnscrubbedText) *evidence.Run {
	run, inventory := cleanRun(), &evidence.Inventory{}
	for kind, group := range map[string]string{"Deployment": "apps", "RoleBinding": "rbac.authorization.k8s.io", "Item": "shop.test"} {
		for component, namespace := range map[string]string{"app": "shop", "other": "elsewhere"} {
			inventory.Objects = append(inventory.Objects, evidence.Object{
				Ref: evidence.Ref{Kind: kind, Namespace: namespace, Name: "app"}, Group: group, UID: kind + namespace,
				Custom: kind == "Item", Declared: &evidence.Declaration{Component: component},
			})
		}
	}
	for _, o := range run.Observations() {
		o.Inventory = inventory
	}
	run.Steps[1].Failure = &evidence.Failure{Component: "app", Message: message}
	return run
}

func TestARefusalHasTheCauseAndTheObjectThatDiffGives(t *testing.T) {
	id := Judge(refusedBy("no reason")).Findings[0].ID
	for message, want := range map[evidence.UnscrubbedText]string{
		"chart app 2\n" + `cannot patch "app" with kind Deployment: ` + newSelector: "immutable Deployment shop/app",
		"applying Deployment elsewhere/app\n" + newSelector:                         "immutable Deployment elsewhere/app",
		newRole: "immutable RoleBinding shop/app",
		`Item.shop.test "app" is invalid: spec.size: Invalid value: 0: should be greater than 1`:                                  "invalid Item shop/app",
		`CustomResourceDefinition.apiextensions.k8s.io "items.shop.test" is invalid: status.storedVersions[0]: Invalid value`:     "stored-version CustomResourceDefinition items.shop.test",
		`Unable to continue with update: Secret "key" in namespace "shop" exists and cannot be imported into the current release`: "not-owned Secret shop/key",
		`resource mapping not found for name: "app" namespace: "" from "": no matches for kind "Item" in version "shop.test/v1"`:  "stale-crd Item shop/app",
		"current release manifest contains removed kubernetes api(s) for this kubernetes version":                                 "stored-manifest ",
		"pre-upgrade hooks failed": " ",
	} {
		f := Judge(refusedBy(message)).Findings[0]
		assert.Equal(t, want, f.Cause+" "+f.Object)
		assert.Equal(t, id, f.ID)
	}
}

func TestAnAllowanceFromDiffCoversItsOwnRefusalAndNoOther(t *testing.T) {
	const allowed, failing = "pass: 1 upgrade-failed allowed", "fail: 1 upgrade-failed failing"
	for message, want := range map[evidence.UnscrubbedText]string{
		newSelector:                             allowed,
		newRole:                                 failing,
		newSelector + " && " + newRole:          failing,
		newSelector + " && a webhook denied it": failing,
		`Deployment.apps "app" is invalid: spec.replicas: Invalid value: -1`:                  failing,
		`Item.shop.test "app" is invalid: spec.zone: Invalid value: "string": stays as it is`: allowed,
	} {
		run := refusedBy(message)
		for _, object := range []string{"Deployment shop/app", "Item shop/app"} {
			run.Allow = append(run.Allow, finding.Matcher{Kind: "upgrade-failed", Cause: new(finding.Immutable), Object: &object})
		}
		judged(t, run, want)
	}
}

func TestEachAllowanceOfOneFailureCountsAsUsed(t *testing.T) {
	run := refusedBy(newSelector + " && " + newRole)
	for line, object := range []string{"Deployment shop/app", "RoleBinding shop/app"} {
		run.Allow = append(run.Allow, finding.Matcher{Pos: input.Pos{Line: line + 1}, Kind: "upgrade-failed", Object: &object})
	}
	assert.Empty(t, judged(t, run, "pass: 1 upgrade-failed allowed").Notes)
}
