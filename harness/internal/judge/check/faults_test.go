package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestAWaitToleratesExactlyTheDenialsThatTheVerdictDoes(t *testing.T) {
	for name, c := range map[string]struct {
		tolerated bool
		start     func(*evidence.Run)
	}{
		"new":                       {false, func(*evidence.Run) {}},
		"old":                       {true, func(r *evidence.Run) { deny(r.Steps[0].Settled, "a") }},
		"first seen after a cordon": {true, func(r *evidence.Run) { deny(r.Steps[0].Drained, "a") }},
		"healed at the start":       {false, func(r *evidence.Run) { deny(r.Steps[0].Settled, "a").AllowedNow = true }},
		"of another class":          {false, func(r *evidence.Run) { deny(r.Steps[0].Settled, "a").Class = rbac.Escalation }},
		"to a pod that was stopping": {false, func(r *evidence.Run) {
			deny(r.Steps[0].Settled, "a").Caller.Terminating = noon
		}},
		"allowed by its message": {true, func(r *evidence.Run) {
			r.Allow = []finding.Matcher{{Kind: "denial", Message: new("*may not list a*")}}
		}},
	} {
		run := cleanRun()
		c.start(run)
		d := deny(run.Steps[1].Settled, "a")
		assert.Equal(t, c.tolerated, Tolerance(run)(*d), name)
		assert.Equal(t, c.tolerated, Judge(run).Verdict == finding.Pass, name)
	}
}
