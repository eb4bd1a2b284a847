package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// workAround gives what the stack did before the step, and what it does now. Both are empty unless both were measured.
func (m *moment) workAround() (before, now *evidence.Work) {
	if m.before.Work == nil || m.now.Work == nil {
		return &evidence.Work{}, &evidence.Work{}
	}
	return m.before.Work, m.now.Work
}

// firstRestartedByDrain reports whether the step installed a workload and left its pods, and the drain replaced them.
// The drain is then the first time that they read what the step changed.
func (m *moment) firstRestartedByDrain(workload evidence.Ref) bool {
	before := m.run.Before(m.step.Index)
	if before == nil || !m.afterDrain() {
		return false
	}
	installed := slices.ContainsFunc(m.step.Installed, func(name string) bool {
		return slices.Contains(m.step.Workloads[name], workload)
	})
	return installed && slices.ContainsFunc(m.indexOf(before).Pods[workload], func(pod *evidence.Pod) bool {
		return m.indexOf(m.step.Settled).IsLive(pod.UID) && !m.index.IsLive(pod.UID)
	})
}

// shown gives the counts of what a workload was seen to do in this step.
// Those of a workload that the step did not change, and those after the drain, are kept nowhere.
func (m *moment) shown(workload evidence.Ref) *result.Workload {
	if counts := m.changedWorkloads[workload]; counts != nil {
		return counts
	}
	return &result.Workload{}
}

// listChangedWorkloads begins the counts that say what a pass rests on. The checks that follow fill them in.
func listChangedWorkloads(m *moment) {
	before := m.run.Before(m.step.Index)
	switch {
	case m.run.External:
		m.unseen("routes, the files on volumes, fresh work and charts' tests, which need a cluster of the run's own")
		return
	case m.afterDrain() || before == nil || m.step.Settled == nil:
		return
	case m.now.Work == nil || m.before.Work == nil:
		m.unseen("routes, the files on volumes, fresh work and charts' tests: not checked")
		return
	}
	m.changedWorkloads = map[evidence.Ref]*result.Workload{}
	workloads := slices.SortedFunc(slices.Values(m.seen.State.Workloads), func(a, b evidence.Workload) int {
		return cmp.Compare(a.String(), b.String())
	})
	for _, w := range workloads {
		if w.IsLongRunning() && w.Desired > 0 && m.indexOf(before).Workloads[w.Ref].Revision != w.Revision {
			m.changedWorkloads[w.Ref] = &result.Workload{Step: m.step.Index, Workload: m.local(w.String())}
			m.workloads = append(m.workloads, m.changedWorkloads[w.Ref])
		}
	}
	for i, a := range m.run.Availability {
		if tally := tallyOf(m.seen, i, a); a.Request != nil && tally.sent > 0 && !tally.failsAtEnd {
			for _, workload := range m.now.services[a.Of].Backends {
				m.shown(workload).Routes++
			}
		}
	}
}

// programOf is the last part of an image's repository, which stays when a program moves to another registry.
func programOf(image string) string {
	name := repository(image)
	return name[strings.LastIndex(name, "/")+1:]
}
