package audit

import (
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// logDelay is how long after a refusal its client may log it.
const logDelay = 5 * time.Second

// Accounted gives a test of whether a refusal that a log or an Event tells of is among the audited denials.
// One that has healed accounts only for what is dated no later than itself. at is zero if there is no date.
func Accounted(audited []Denial) func(call rbac.Call, at time.Time) bool {
	standing, last := map[rbac.Call]bool{}, map[rbac.Call]time.Time{}
	for _, d := range audited {
		call := d.Call
		if d.Via == evidence.Delegated {
			call = unnamed(call) // the kubelet's message names no node
		}
		standing[call] = standing[call] || !d.Healed() && !check.IsOnlyARisk(d.Denial)
		last[call] = latest(last[call], d.Last)
	}
	return func(call rbac.Call, at time.Time) bool {
		return standing[call] || !at.IsZero() && at.Before(last[call].Add(logDelay))
	}
}
