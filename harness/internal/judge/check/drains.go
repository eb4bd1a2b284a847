package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/drain"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

var explanations = map[string]string{
	finding.OverlappingBudgets:  "more than one budget covers the pod",
	finding.NeverAllows:         "it can never allow an eviction",
	finding.BudgetNotComputed:   "its controller cannot work it out",
	finding.NowhereToReschedule: "an evicted pod has nowhere to go",
	finding.UnreadyPods:         "too few of its pods are ready",
	finding.EvictionRefused:     "the eviction is still refused",
	finding.WillNotTerminate:    "it was evicted and has not gone",
}

// block has the drain that it ended.
type block struct {
	evidence.Block
	drain evidence.Drain
}

// blocksOf leaves out a refused dry run if a cordon followed, since only the answer after the cordon counts.
func blocksOf(step evidence.Step) (blocks []block) {
	cordoned := slices.ContainsFunc(step.Drains, func(d evidence.Drain) bool {
		return d.Kind == evidence.Cordon || d.Kind == evidence.Trial
	})
	for _, d := range step.Drains {
		if d.Kind == evidence.DryRun && cordoned {
			continue
		}
		for _, b := range drain.Blocks(d) {
			blocks = append(blocks, block{b, d})
		}
	}
	return blocks
}

// blockedDrains finds the evictions that stayed refused, and the pods that would not go.
func blockedDrains(m *moment) {
	m.coverDrains()
	for _, b := range blocksOf(m.step) {
		// A roll is part of the step's action. The other drains come after it.
		if b.Roll && m.afterDrain() || !b.Roll && !m.isLast() || m.waitedForImage(b) {
			continue
		}
		object := slices.Concat(b.Budgets, b.Workloads, []evidence.Ref{b.Pod})[0]
		who := object.String()
		for _, other := range b.Budgets[min(1, len(b.Budgets)):] {
			who += ", with " + other.Name + ","
		}
		f := m.about(finding.Undrainable, object, b.Cause)
		f.Message = fmt.Sprintf("%s blocks the drain of %s: %s", who, b.Node, explanations[b.Cause])
		f.Cause, f.Pods, f.Quote = b.Cause, []string{b.Pod.Name}, "evicting "+b.Pod.Name+": "+string(b.Message)
		if b.Roll {
			f.Status = finding.Failing
		} else if doubt := m.doubtAbout(b); doubt != "" {
			f.Status, f.Message = finding.Warning, f.Message+"; "+doubt
		}
		m.asOf(m.step, b.At)
		m.report(f)
		if b.Cause == finding.UnreadyPods || b.Cause == finding.NowhereToReschedule {
			m.unhealthy.explain(f, b.Workloads)
		}
		for _, held := range m.foundOf(finding.Unhealthy) {
			if b.Cause == finding.WillNotTerminate && held.Cause == finding.StuckDeleting && slices.Contains(held.Pods, b.Pod.Name) {
				link(held, f)
			}
		}
	}
}

func (m *moment) coverDrains() {
	m.covered(len(m.seen.State.Budgets), "budgets")
	evicted := 0
	for _, step := range m.run.Steps {
		for _, d := range step.Drains {
			for _, e := range d.Evictions {
				if !e.DryRun && e.Answer.OK() {
					evicted++
				}
			}
		}
	}
	m.covered(evicted, "pods evicted")
	m.coverPinnedPods()
	if m.step.Upgrade != nil && m.step.Finished && m.step.Drained == nil {
		m.unseen("whether step %d's pods survive a drain: it had no trial", m.step.Index)
	}
}

// coverPinnedPods says what kind's storage kept the step's drains from proving.
func (m *moment) coverPinnedPods() {
	for _, d := range m.step.Drains {
		for _, e := range d.Evictions {
			if e.Pinned {
				m.unseen("whether the pods of %s can move to another node: kind's storage keeps each volume on one", e.Pod.Workload)
			}
		}
		for _, pod := range d.Returned {
			if d.Kind == evidence.Roll {
				m.unseen("a node roll with no pod of %s left on the node: some restarted there, beside their volumes", pod.Workload)
			}
		}
	}
}

func (m *moment) waitedForImage(b block) bool {
	if b.Cause != finding.UnreadyPods && b.Cause != finding.NowhereToReschedule {
		return false
	}
	if b.drain.Last != nil && !m.unhealthy.lackImages(b.Workloads) && !m.run.External {
		for _, pod := range b.drain.Last.Pods {
			if slices.Contains(b.Workloads, pod.Workload) && pod.Live() && health.LacksImage(pod) {
				m.cannotTell("step %d: the drain of %s waited in vain for %s to pull an image: %s",
					m.step.Index, b.Node, pod.Workload, pod.Message)
				return true
			}
		}
	}
	return m.unhealthy.lackImages(b.Workloads)
}

// doubtAbout says why a block may be no fault of the step, or nothing if it is one.
func (m *moment) doubtAbout(b block) string {
	if b.drain.Last == nil || m.isBaseline(m.step.Index) {
		return ""
	}
	switch {
	case b.drain.Kind == evidence.DryRun && b.Cause != finding.UnreadyPods && m.mayBeLifted(b):
		return "no node was cordoned, and an operator may lift it then"
	case b.drain.Kind != evidence.Trial || b.Cause != finding.NowhereToReschedule:
		return ""
	case len(b.drain.Last.Nodes) == 1:
		return "the cluster has only that node"
	case m.placedAsAtStart(b):
		return "the starting stack, which was not drained, had the same budget and placement"
	}
	return ""
}

// mayBeLifted is true of any block under drain: never. In an external cluster, where no cordon
// is possible, it is true only of a budget that something owns.
func (m *moment) mayBeLifted(b block) bool {
	owned := func(budget evidence.Ref) bool { return m.index.Budgets[budget].Owner != evidence.Ref{} }
	return !m.run.External || slices.ContainsFunc(b.Budgets, owned)
}

// placedAsAtStart reports whether the starting stack's pods would have had nowhere to go either.
func (m *moment) placedAsAtStart(b block) bool {
	start := m.run.Before(1)
	sameNode := func(a, b evidence.Node) bool { return a.Placement == b.Placement }
	if start == nil || !slices.EqualFunc(start.State.Nodes, b.drain.Last.Nodes, sameNode) {
		return false
	}
	then, now := m.indexOf(start), health.NewIndex(*b.drain.Last)
	for _, budget := range b.Budgets {
		sameWorkload := func(pod *evidence.Pod) bool { return slices.Contains(b.Workloads, pod.Workload) }
		if then.Budgets[budget].DesiredHealthy != now.Budgets[budget].DesiredHealthy ||
			!slices.ContainsFunc(then.Pods[budget], sameWorkload) {
			return false
		}
	}
	for _, workload := range b.Workloads {
		// These two depend on the other pods too, which the step may have changed.
		crowdedOut := func(pod *evidence.Pod) bool {
			return strings.Contains(string(pod.Message), "Insufficient") ||
				strings.Contains(string(pod.Message), "existing pods anti-affinity")
		}
		placement := now.Workloads[workload].Placement
		if placement == "" || placement != then.Workloads[workload].Placement ||
			slices.ContainsFunc(now.Pods[workload], crowdedOut) {
			return false
		}
	}
	return true
}
