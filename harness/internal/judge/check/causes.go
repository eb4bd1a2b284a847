package check

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Repeated is how many refusals show a pod that is retrying, as against one that probed and went on.
const Repeated = 3

// link makes one finding a cause of another. The cause of a failing finding fails too.
// This is the only place where a status changes after it was graded.
func link(cause, effect *finding.Finding) {
	if cause.Status == doubtful || cause.ID == effect.ID {
		return
	}
	effect.CausedBy = appendNew(effect.CausedBy, cause.ID)
	if effect.Status == finding.Failing && cause.Status != finding.Allowed {
		cause.Status = finding.Failing
	}
}

// linkLater is link for an effect that was found before its cause, and so may be among that cause's own causes.
func (m *moment) linkLater(cause, effect *finding.Finding) {
	if effect != nil && !m.followsFrom(cause, effect) {
		link(cause, effect)
	}
}

func (m *moment) followsFrom(effect, cause *finding.Finding) bool {
	return slices.ContainsFunc(effect.CausedBy, func(id string) bool {
		return id == cause.ID || m.current[id] != nil && m.followsFrom(m.current[id], cause)
	})
}

// troubleOf gives what is wrong with workloads: their ill health, or else their calls that keep failing.
func (m *moment) troubleOf(workloads []evidence.Ref) (causes []*finding.Finding) {
	for _, workload := range workloads {
		if f := m.unhealthy[workload]; f != nil {
			causes = append(causes, f)
			continue
		}
		for _, calls := range m.refused[workload] {
			if calls.finding.Status == finding.Failing || calls.finding.Cause == finding.SelfReview {
				causes = append(causes, calls.finding)
			}
		}
		causes = append(causes, m.harms[workload]...)
	}
	return causes
}

// refusedCalls are one pod's calls behind a finding.
type refusedCalls struct {
	finding *finding.Finding
	pod     evidence.Caller
	count   int
	// whileStarting is true if every call was refused by an API server that was still starting.
	whileStarting bool
}

// causesByWorkload holds refused calls by the workload whose pod made them.
type causesByWorkload map[evidence.Ref][]refusedCalls

func (all causesByWorkload) add(calls refusedCalls) {
	all[calls.pod.Workload] = append(all[calls.pod.Workload], calls)
}

// victims are the pods whose refused calls may explain a finding.
type victims struct {
	workloads []evidence.Ref
	// pods names them. Nil means all of the workloads'.
	pods []string
	// exited is true if the pods ended in error, which a single refusal can bring about.
	exited bool
}

// explain links the refused calls that explain an effect. A new, standing refusal comes first.
// Failing that, an old or healed one will do if the pod kept retrying, or exited.
func (all causesByWorkload) explain(effect *finding.Finding, v victims) {
	var candidates []refusedCalls
	for _, workload := range v.workloads {
		for _, calls := range all[workload] {
			if v.pods == nil || slices.Contains(v.pods, calls.pod.Name) {
				candidates = append(candidates, calls)
			}
		}
	}
	for _, calls := range candidates {
		if calls.finding.Status == finding.Failing {
			link(calls.finding, effect)
		}
	}
	if len(effect.CausedBy) > 0 {
		return
	}
	for _, calls := range candidates {
		if calls.mayHaveHarmed(v.exited) {
			link(calls.finding, effect)
		}
	}
}

func (c refusedCalls) mayHaveHarmed(exited bool) bool {
	switch c.finding.Status {
	case finding.Allowed:
		return false
	case finding.Healed:
		return exited && !c.whileStarting
	}
	return exited || c.count >= Repeated
}

// unhealthyFindings holds a step's findings by the object that is unhealthy.
// A nil one marks an object that cannot be judged, for want of an image.
type unhealthyFindings map[evidence.Ref]*finding.Finding

func (all unhealthyFindings) lackImages(objects []evidence.Ref) bool {
	return slices.ContainsFunc(objects, func(object evidence.Ref) bool {
		f, judged := all[object]
		return judged && f == nil
	})
}

// explain links those of the objects that are unhealthy.
func (all unhealthyFindings) explain(effect *finding.Finding, objects []evidence.Ref) {
	for _, object := range objects {
		if cause := all[object]; cause != nil {
			link(cause, effect)
		}
	}
}

func (m *moment) addHarm(workload evidence.Ref, f *finding.Finding) {
	m.harms[workload] = appendNew(m.harms[workload], f)
}
