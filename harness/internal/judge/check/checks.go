// Package check judges evidence. Nothing here touches a cluster, a clock or a file.
package check

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// checks run in this order on each observation. Causes come before their effects, which link to them.
var checks = []check{
	{"work", listChangedWorkloads},
	{"permissions", denials},
	{"apis", oldAPIs},
	{"permissions", revokedWatches},
	{"data", deletedObjects},
	{"data", changedSecrets},
	{"data", droppedFields},
	{"data", leftBehind},
	{"data", twoWriters},
	{"identity", recreatedAccounts},
	{"identity", recreatedBalancers},
	{"identity", movedNodePorts},
	{"identity", lostCloudRoles},
	{"apis", missingAPIs},
	{"health", unhealthyObjects},
	{"health", restarts},
	{"health", workloadsWithNoPods},
	{"health", workloadsWithFewerPods},
	{"health", lostTolerations},
	{"network", network},
	{"services", services},
	{"references", dangling},
	{"references", declarations},
	{"drains", webhookDeadlocks},
	{"services", webhooks},
	{"apis", failingCalls},
	{"logs", logErrors},
	{"logs", crashCauses},
	{"apis", unreadable},
	{"apis", unwritable},
	{"controllers", abandoned},
	{"controllers", customObjects},
	{"controllers", freshWork},
	{"controllers", stuckDeleting},
	{"controllers", hotLoops},
	{"cronjobs", cronJobs},
	{"routes", backends},
	{"routes", routes},
	{"routes", scrapes},
	{"tests", helmTests},
	{"availability", outages},
	{"availability", requests},
	{"drains", blockedDrains},
	{"steps", failedAction},
}

// cleanupChecks run on the observation that follows the deletion of the scenario's custom objects.
var cleanupChecks = []check{
	{"permissions", denials},
	{"controllers", stuckDeleting},
}

type check struct {
	// area is where a result's checked lists what it covered.
	area string
	run  func(*moment)
}

// moment is one observation of a step, while it is judged.
type moment struct {
	*ledger
	step  evidence.Step
	seen  *evidence.Observation
	index *health.Index
	// now is seen's inventory, and before the last of the step before. Each is empty where there is none.
	now, before *inventory
	area        string

	// Checks tell later checks what they found through the fields below. Each field has one writer.

	// found holds this moment's findings in order, and current holds them by their IDs. report writes both.
	found   []*finding.Finding
	current map[string]*finding.Finding
	// changedWorkloads holds what each workload that the step changed was seen to do. Checks add to it through shown.
	changedWorkloads map[evidence.Ref]*result.Workload
	// refused holds the findings about calls, by the workloads whose pods made them. Its add method writes it.
	refused causesByWorkload
	// unhealthy holds what the step has found so far, at this moment or the one before. markUnhealthy writes it.
	unhealthy unhealthyFindings
	// harms holds the other findings that may make a workload unhealthy. addHarm writes it.
	harms map[evidence.Ref][]*finding.Finding
	// droppedPaths holds the field that each finding of droppedFields is about.
	droppedPaths map[string]string
	// brokenWebhooks holds the finding of the webhooks check about each webhook.
	brokenWebhooks map[string]*finding.Finding
	// removedPorts holds the port that each finding of the services check is about, if the Service no longer has it.
	removedPorts map[string]int32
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
		l.judgeMoment(step, seen, unhealthy, checks)
	}
	if step.Cleanup != nil {
		l.judgeMoment(step, step.Cleanup, unhealthy, cleanupChecks)
	}
}

func (l *ledger) judgeMoment(step evidence.Step, seen *evidence.Observation, unhealthy unhealthyFindings, checks []check) {
	m := &moment{
		ledger: l, step: step, seen: seen, index: l.indexOf(seen),
		now: l.inventoryOf(seen), before: l.inventoryOf(l.run.Before(step.Index)),
		refused: causesByWorkload{}, unhealthy: unhealthy,
		harms: map[evidence.Ref][]*finding.Finding{}, current: map[string]*finding.Finding{},
		droppedPaths: map[string]string{}, brokenWebhooks: map[string]*finding.Finding{},
		removedPorts: map[string]int32{},
	}
	l.recoverable, l.suspects = nil, nil
	for _, c := range checks {
		l.asOf(step, seen.State.At)
		m.area = c.area
		c.run(m)
	}
	l.record(m.found...)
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
	m.current[f.ID] = f
}

// reportEffect reports a finding with its causes. What follows only from allowed findings is allowed too.
func (m *moment) reportEffect(f *finding.Finding, causes []*finding.Finding) {
	causes = slices.DeleteFunc(slices.Clone(causes), func(cause *finding.Finding) bool { return cause == nil })
	counts := func(cause *finding.Finding) bool { return cause.Status != finding.Allowed }
	if len(causes) > 0 && !slices.ContainsFunc(causes, counts) {
		f.Status, f.Reason = finding.Allowed, causes[0].Reason
	}
	// What follows only from things that the machine may explain is as doubtful as they are.
	isCertain := func(cause *finding.Finding) bool { return cause.Status != doubtful }
	if len(causes) > 0 && f.Status == "" && !slices.ContainsFunc(causes, isCertain) {
		f.Status = doubtful
	}
	m.report(f)
	for _, cause := range causes {
		link(cause, f)
	}
}

// markUnhealthy lets later checks link to an object's finding. f is nil if the object is waiting for an image.
func (m *moment) markUnhealthy(object evidence.Ref, f *finding.Finding) { m.unhealthy[object] = f }

// mayRecover marks a finding that a run waits on before it takes its observation. See Recovering.
func (m *moment) mayRecover(f *finding.Finding) {
	if m.byID[f.ID] == nil {
		m.recoverable = append(m.recoverable, f)
	}
}

// atStart reports whether the moment belongs to a starting stack, which later steps are compared with.
func (m *moment) atStart() bool { return m.isBaseline(m.step.Index) }

// foundOf gives what earlier checks have found of one kind at this moment.
func (m *moment) foundOf(kind finding.Kind) (found []*finding.Finding) {
	for _, f := range m.found {
		if f.Kind == kind {
			found = append(found, f)
		}
	}
	return found
}
