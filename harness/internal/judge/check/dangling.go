package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// dangling finds the objects that name something which the step took away, or which nothing has.
// Most do no harm until a pod is next started, and so long after the step.
func dangling(m *moment) {
	if m.now.References == nil {
		m.unseen("what the objects name: not checked")
		return
	}
	m.covered(m.now.references.Count(), "references")
	for _, kind := range m.now.References.Unread {
		m.unseen("references to and from the kind %s, which could not be listed", kind)
	}
	if m.before.References == nil {
		return
	}
	for _, b := range reference.Compare(m.before.references, m.now.references) {
		if !isCalledDirectly(b) {
			m.reportDangling(b)
		}
	}
}

// isCalledDirectly is true of what the checks of Services, webhooks and health connect to. That shows more than
// reading.
func isCalledDirectly(b reference.Break) bool {
	return b.From.Kind == "Service" || b.From.Kind == "APIService" ||
		strings.HasSuffix(b.From.Kind, "WebhookConfiguration")
}

func (m *moment) reportDangling(b reference.Break) {
	from := m.now.objects[b.From]
	from.Ref, from.Group = b.From.Ref, b.From.Group
	f := m.aboutObject(finding.Dangling, b.Cause, from, b.Identity())
	f.Message = b.From.String() + " " + b.What
	// A step that only deletes is often the first half of a migration.
	onPurpose := m.step.Upgrade == nil && (m.step.Action == evidence.Command || m.isNamed(b.To.Ref))
	if !b.Fails || onPurpose {
		f.Status = finding.Warning
	}
	// A drain changes no name, but it may start a pod that needs the target.
	if m.afterDrain() && m.byID[f.ID] == nil {
		return
	}
	m.reportEffect(f, m.removalsOf(b))
	if b.Cause == finding.TargetRemoved {
		m.mayRecover(f) // a controller may make the target anew
	}
	if m.now.references.Node(b.From).Pods != nil && b.Need != reference.Optional {
		m.explainWith(f, b)
	}
}

// removalsOf gives the findings that tell of the target's removal.
func (m *moment) removalsOf(b reference.Break) (causes []*finding.Finding) {
	for _, f := range m.found {
		isOfTarget := slices.ContainsFunc(b.Had, func(had evidence.Key) bool { return had.String() == f.Object })
		port, isOfPort := m.removedPorts[f.ID]
		switch {
		case !isOfTarget:
		case f.Kind == finding.Lost && f.Cause == finding.Deleted,
			f.Kind == finding.Unreachable && f.Cause == finding.NoEndpoints && m.now.services[b.To.Ref].Name == "",
			isOfPort && m.namesPort(b, f, port):
			causes = append(causes, f)
		}
	}
	return causes
}

// namesPort reports whether a break is about the port, of the Service that a finding is about.
func (m *moment) namesPort(b reference.Break, f *finding.Finding, number int32) bool {
	service := m.before.services[evidence.Ref{Kind: "Service", Namespace: f.Namespace, Name: f.Name}]
	return slices.ContainsFunc(service.Ports, func(p evidence.ServicePort) bool {
		return p.Port == number && (b.Port == p.Name || b.Port == strconv.Itoa(int(number)))
	})
}

// explainWith links a workload's dangling name to its ill health. A mere warning needs the kubelet to quote the name.
func (m *moment) explainWith(f *finding.Finding, b reference.Break) {
	for _, effect := range m.foundOf(finding.Unhealthy) {
		if effect.Object == f.Object && (isFailing(f) || strings.Contains(effect.Quote, b.To.Name)) {
			m.linkLater(f, effect)
		}
	}
	if isFailing(f) {
		m.addHarm(b.From.Ref, f)
	}
}
