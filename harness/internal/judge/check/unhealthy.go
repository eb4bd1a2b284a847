package check

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// unhealthyObjects finds what is still unhealthy at an observation. What was so before the trial drain is not
// judged again: nothing waited for its evicted pods, so their state is a matter of chance.
func unhealthyObjects(m *moment) {
	m.covered(len(m.seen.State.Workloads), "workloads")
	m.covered(len(m.seen.State.Pods), "pods")
	before := m.unhealthyAtStart()
	for _, u := range health.Assess(m.seen.State) {
		if _, judged := m.unhealthy[u.Of]; judged {
			continue
		}
		old, wasUnhealthy := before[u.Of]
		// An external cluster is taken as it is, so its faults are excused for as long as they get no worse.
		preexisting := m.run.External && (m.isBaseline(m.step.Index) || wasUnhealthy && u.Missing <= old.Missing)
		loop, looping := m.crashLoopOf(u.Of)
		switch {
		case m.run.External && u.IsRunningJob():
			m.note("%s was still running, so its outcome is not known", u.Of)
		case !preexisting && m.lacksImage(u):
			m.markUnhealthy(u.Of, nil)
		case looping && u.Cause != finding.CannotCreate:
			m.markUnhealthy(u.Of, loop)
		default:
			m.reportUnhealthy(u, preexisting)
		}
	}
}

func (m *moment) unhealthyAtStart() map[evidence.Ref]health.UnhealthyObject {
	all := map[evidence.Ref]health.UnhealthyObject{}
	if start := m.run.Before(1); start != nil && m.run.External && m.step.Index > 0 {
		for _, u := range health.Assess(start.State) {
			if !u.IsRunningJob() {
				all[u.Of] = u
			}
		}
	}
	return all
}

// lacksImage reports whether a pull keeps an object from being judged, and names that pull as an error.
func (m *moment) lacksImage(u health.UnhealthyObject) bool {
	switch u.Cause {
	case finding.CannotPull:
		m.cannotTell("step %d: %s cannot pull an image: %s", m.step.Index, u.Of, u.Quote)
	case finding.Pulling:
		m.cannotTell("step %d: %s was still pulling an image at the timeout: %s", m.step.Index, u.Of, u.Quote)
	default:
		return m.unhealthy.lackImages(u.Backends)
	}
	return true
}

func (m *moment) reportUnhealthy(u health.UnhealthyObject, preexisting bool) {
	f := m.about(finding.Unhealthy, cmp.Or(u.Parent, u.Of))
	f.Cause, f.Message, f.Quote = u.Cause, u.Of.String()+": "+u.Summary, u.Quote
	f.Pods = []string{}
	for _, pod := range u.Unready {
		f.Pods = append(f.Pods, pod.Name)
	}
	if preexisting {
		f.Status = finding.Preexisting
	}
	m.reportHealth(f)
	m.markUnhealthy(u.Of, f)

	pods := victims{workloads: []evidence.Ref{u.Of}, pods: f.Pods}
	pods.exited = u.Cause == finding.Crashing || u.Cause == finding.Failed
	if u.Cause == finding.Failed || u.Of.Kind == "Job" {
		pods.pods = nil // they have ended
	}
	m.refused.explain(f, pods)
	m.unhealthy.explain(f, u.Backends)
	for _, cause := range m.harms[u.Of] {
		link(cause, f)
	}
	for _, lost := range m.foundOf(finding.Lost) {
		if strings.Contains(f.Quote, strconv.Quote(lost.Name)) {
			link(lost, f)
		}
	}
	if u.Gate != "" && f.CausedBy == nil {
		// An operator that is denied stays Ready, and only its status shows it.
		m.refused.explain(f, victims{workloads: u.Backends})
	}
	if u.Cause == finding.Crashing {
		m.noteCrashLoop(u.Of, f)
	}
}

// reportHealth reports a fault that a starting stack of our own may not have, unless it is allowed.
func (m *moment) reportHealth(f *finding.Finding) {
	m.report(f)
	if m.isBaseline(f.Step) && !m.run.External && f.Status != finding.Allowed {
		m.cannotTell("the starting stack is unhealthy: %s", f.Message)
	}
}
