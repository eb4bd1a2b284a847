package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// stuckDeleting finds the objects and pods that a finalizer holds.
func stuckDeleting(m *moment) {
	if !m.now.taken {
		return
	}
	for _, o := range m.now.Objects {
		if o.Deleting.IsZero() || len(o.Finalizers) == 0 || !m.isOverdue(o.Deleting) {
			continue
		}
		if lost := m.aboutObject(finding.Lost, finding.Deleted, o).ID; m.byID[lost] != nil || m.current[lost] != nil {
			continue // that it is being deleted at all is the news
		}
		f := m.aboutObject(finding.Unhealthy, finding.StuckDeleting, o)
		m.reportHeld(f, o.Ref, o.Finalizers, m.troubleWith(crdName(o.Resource, o.Group)))
	}
	for _, pod := range m.seen.State.Pods {
		// Until its containers have ended, a pod is only stopping. The Job controller takes its own finalizer off.
		ended := pod.Phase == "Succeeded" || pod.Phase == "Failed"
		if !ended || len(pod.Finalizers) == 0 || pod.Workload.Kind == "Job" || !m.isOverdue(pod.Terminating) {
			continue
		}
		f := m.about(finding.Unhealthy, pod.Workload, finding.StuckDeleting)
		f.Cause, f.Pods = finding.StuckDeleting, []string{pod.Name}
		m.reportHeld(f, pod.Ref(), pod.Finalizers, nil)
	}
	m.coverDeletion()
}

// isOverdue is true in our own cluster, where the run has waited. One that is in use is always deleting something.
func (m *moment) isOverdue(since time.Time) bool {
	return !m.run.External || m.now.From.Sub(since) > timing.LongDeletion || since.After(m.step.From) && !m.run.NoBaseline
}

func (m *moment) reportHeld(f *finding.Finding, object evidence.Ref, finalizers []string, causes []*finding.Finding) {
	f.Message = fmt.Sprintf("%s cannot be deleted: nothing removes its finalizer %s", object, strings.Join(finalizers, ", "))
	f.Quote = fmt.Sprintf("it has a deletionTimestamp, and finalizers: %v", finalizers)
	if m.atStart() {
		m.baseline[f.ID] = true
	}
	// A denial in the clean-up is only a warning until it is seen to do harm.
	for _, denial := range m.foundOf(finding.Denial) {
		if m.seen == m.step.Cleanup && denial.Status == finding.Warning && m.isByControllerOf(denial, f) {
			causes = append(slices.Clip(causes), denial)
		}
	}
	m.reportEffect(f, causes)
	if m.step.Index > 0 && !slices.ContainsFunc(m.step.Drains, func(d evidence.Drain) bool { return d.TimedOut }) {
		m.mayRecover(f)
	}
}

func (m *moment) isByControllerOf(denial, held *finding.Finding) bool {
	for _, workload := range m.controllersOf(crdName(held.Resource, held.Group)) {
		if slices.ContainsFunc(m.refused[workload], func(c refusedCalls) bool { return c.finding == denial }) {
			return true
		}
	}
	return false
}

func (m *moment) coverDeletion() {
	last := m.inventoryOf(m.run.Before(m.step.Index + 1))
	hasFinalizer := func(o evidence.Object) bool { return o.Custom && o.Declared != nil && len(o.Finalizers) > 0 }
	if m.seen != m.step.Cleanup {
		if m.isFinal() && m.step.Cleanup == nil && slices.ContainsFunc(last.Objects, hasFinalizer) {
			m.unseen("whether the custom objects with finalizers can be deleted")
		}
		return
	}
	deleted := 0
	for _, o := range last.Objects {
		if o.Custom && o.Declared != nil && !m.now.objects[o.Key()].Exists() {
			deleted++
		}
	}
	m.covered(deleted, "deleted at the end")
}
