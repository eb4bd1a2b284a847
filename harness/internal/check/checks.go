// Package check judges evidence. Nothing here touches a cluster, a clock or a file.
package check

import (
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/health"
)

// checks run in this order on each observation. Causes come before their effects, which link to them.
var checks = []func(*moment){
	denials,
	oldAPIs,
	revokedWatches,
	unhealthyObjects,
	restarts,
	network,
	outages,
	blockedDrains,
	failedAction,
}

// moment is one observation of a step, while it is judged.
type moment struct {
	*ledger
	step  evidence.Step
	seen  *evidence.Observation
	index *health.Index
	// refused holds the findings about calls, by the workloads whose pods made them.
	refused causesByWorkload
	// unhealthy holds what the step has found so far, at this moment or the one before.
	unhealthy unhealthyFindings
	found     []*finding.Finding
}

// judgeStep judges a step at its end, and again after its drains. Nothing is recorded until
// every check has run, because a link to an effect can change the status of its cause.
func (l *ledger) judgeStep(step evidence.Step) {
	unhealthy := unhealthyFindings{}
	observations := step.Observations()
	if observations == nil {
		observations = []*evidence.Observation{{}} // its action may have failed all the same
	}
	for _, seen := range observations {
		m := &moment{
			ledger: l, step: step, seen: seen, index: l.indexOf(seen),
			refused: causesByWorkload{}, unhealthy: unhealthy,
		}
		for _, check := range checks {
			l.asOf(step, seen.State.At)
			check(m)
		}
		l.record(m.found...)
	}
}

// afterDrain reports whether this is the observation that followed the step's cordons.
func (m *moment) afterDrain() bool { return m.seen == m.step.Drained }

// isLast reports whether the step has no later observation.
func (m *moment) isLast() bool { return m.step.Drained == nil || m.afterDrain() }

// about begins a finding about an object. identity tells it from others of its kind about the same object.
func (m *moment) about(kind finding.Kind, object evidence.Ref, identity ...string) *finding.Finding {
	f := &finding.Finding{
		ID: m.id(kind, append(identity, object.String())...), Kind: kind, Step: m.step.Index,
		Object: m.local(object.String()), Count: 1,
	}
	f.Namespace, f.Name = object.Namespace, m.local(object.Name)
	return f
}

// report grades a finding and adds it. A status that it already has is kept, unless an allowance matches.
func (m *moment) report(f *finding.Finding) {
	m.grade(f)
	m.found = append(m.found, f)
}

// foundOf gives what earlier checks have found of one kind at this moment.
func (m *moment) foundOf(kind finding.Kind) (found []*finding.Finding) {
	for _, f := range m.found {
		if f.Kind == kind {
			found = append(found, f)
		}
	}
	return found
}
