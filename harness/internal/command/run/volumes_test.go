package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

// database has three replicas with claims, on two nodes. placement goes into its pods' spec.
func database(image, placement string, minAvailable int) string {
	return fake.Join(fake.Budget("app", minAvailable), fmt.Sprintf(`apiVersion: apps/v1
kind: StatefulSet
metadata: {name: app}
spec:
  replicas: 3
  selector: {matchLabels: {app: app}}
  template: {metadata: {labels: {app: app}}, spec: {containers: [{name: main, image: %q}], %s}}
  volumeClaimTemplates: [{metadata: {name: data}}]`, image, placement))
}

func (o *outcome) unproved() string {
	var all []string
	for _, area := range o.Checked.Checks {
		all = append(all, area.Unseen...)
	}
	return strings.Join(all, "\n")
}

func TestKindsStorageStopsNoDrain(t *testing.T) {
	for _, steps := range []string{upgradeKubernetes, upgradeApp} {
		o := rehearsal{old: database("app:1", "", 2), next: database("app:2", "", 2), steps: steps}.run(t)
		o.is(finding.Pass)
		assert.Empty(t, o.Findings)
		assert.Contains(t, o.unproved(), "whether the pods of StatefulSet default/app can move to another node")
		for _, count := range o.evidence.Readiness {
			if count.Of.Name == "app" && count.At.After(o.evidence.Steps[1].From) {
				assert.GreaterOrEqual(t, count.Ready, 2, "the budget is kept")
			}
		}
	}
	assert.NotContains(t, rehearsal{}.run(t).unproved(), "storage")
}

func TestKindsStorageHidesNoOtherBlock(t *testing.T) {
	for want, old := range map[string]string{
		"never-allows":          database("app:1", "", 3),
		"nowhere-to-reschedule": database("app:1", `nodeSelector: {node-role.kubernetes.io/control-plane: ""}`, 2),
	} {
		o := rehearsal{old: old, steps: upgradeKubernetes}.run(t)
		o.is(finding.Fail)
		o.has("failing undrainable " + want)
	}
}
