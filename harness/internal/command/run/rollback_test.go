package run_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestARollbackUndoesMovesAdditionsAndRemovals(t *testing.T) {
	o := rehearsal{
		stack: `kubernetes: "1.31", db: {manifests: [db.yaml]}, app: {manifests: [old.yaml]}`,
		steps: "{upgrade: {db: null, app: {manifests: [new.yaml]}, cache: {manifests: [cache.yaml]}}}, {rollback: all}",
		files: map[string]string{
			"db.yaml":    fake.Deployment("db", "db:1", 1),
			"cache.yaml": fake.Deployment("cache", "cache:1", 1),
		},
	}.run(t)
	o.is(finding.Pass)
	assert.Empty(t, o.Findings)
	assert.Equal(t, "rollback", o.evidence.Steps[2].Action)
	assert.ElementsMatch(t, []string{"app:2", "app:2", "cache:1"}, o.images(1))
	assert.ElementsMatch(t, o.images(0), o.images(2))
}

func TestARollbackIsJudgedByAllTheChecks(t *testing.T) {
	o := rehearsal{
		steps: upgradeApp + ", {rollback: [app]}",
		// As a program does that cannot read what its successor wrote.
		at: moments{"step 2": func(o *outcome) { o.cluster.SetProgram("app:1", fake.Program{Crashes: fake.Always}) }},
	}.run(t)
	o.is(finding.Fail)
	assert.Equal(t, 2, o.has("failing unhealthy crashing").Step)
}
