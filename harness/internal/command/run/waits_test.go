package run_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestTheVerdictComesBeforeTheClusterIsDeleted(t *testing.T) {
	var early result.Scenario
	r := rehearsal{programs: programs{"app:2": {Crashes: 1}}, beforeDeleting: func(o *outcome, s result.Scenario) {
		assert.NotContains(t, o.cluster.Calls(), "Delete")
		early = s
	}}
	o := r.run(t)
	o.is(finding.Fail)
	early.Seconds = o.Seconds
	assert.Equal(t, o.Scenario, early)

	r.programs, r.prepare = nil, failOn("Delete", errors.New("the engine is busy"))
	r.run(t).cannotTell("the engine is busy")
	assert.Equal(t, finding.Pass, early.Verdict)
}

// Counted from its pod's start, the starting stack's watch would end before this fault, and blame it on the upgrade.
func TestTheStartingStackIsWatchedForAsLongAsAnUpgrade(t *testing.T) {
	callsLate := fake.Program{StartTime: 5 * time.Second, Calls: []string{listConfigMaps}, CallsAfter: 7 * time.Second}
	o := rehearsal{programs: programs{"app:1": callsLate, "app:2": callsLate}}.run(t)
	o.is(finding.Pass)
	o.has("preexisting denial authorizer")
}

func TestLostAccessToTheKubeletsIsWatchedUntilTheNextScrape(t *testing.T) {
	withAccess := func(image, resource string) string {
		return fake.Deployment("app", image, 2) + `
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: scraper},
  rules: [{apiGroups: [""], resources: [` + resource + `], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: scraper},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scraper},
  subjects: [{kind: ServiceAccount, namespace: default, name: app}]}`
	}
	for lost, want := range map[string]finding.Verdict{"nodes/metrics": finding.Fail, "pods": finding.Pass} {
		rehearsal{
			old: withAccess("app:1", lost), next: withAccess("app:2", "nodes"), timeout: "3m",
			programs: programs{"app:2": {Calls: []string{listConfigMaps}, CallsAfter: time.Minute}},
		}.run(t).is(want)
	}
}
