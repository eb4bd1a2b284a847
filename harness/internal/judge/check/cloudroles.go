package check

import (
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// lostCloudRoles finds the workloads whose account had a role in a cloud, and that now run without it or under another
// name. The cloud trusts an account by its name, and kind has no cloud that would refuse the new one.
func lostCloudRoles(m *moment) {
	before := m.run.Before(m.step.Index)
	if before == nil || m.now.Identities == nil || m.afterDrain() {
		return
	}
	for _, w := range m.seen.State.Workloads {
		old, now := m.before.accountOf(m.indexOf(before).Pods[w.Ref]), m.now.accountOf(m.index.Pods[w.Ref])
		if !old.CloudRole || now.UID == "" || now.CloudRole && now.Ref == old.Ref {
			continue
		}
		f := m.about(finding.Lost, w.Ref, finding.CloudRole)
		f.Cause = finding.CloudRole
		f.Message = fmt.Sprintf("%s now runs as %s, which has no annotation for a role in the cloud", w.Ref, now.Ref)
		if now.CloudRole {
			f.Message = fmt.Sprintf("%s now runs as %s, and its role in the cloud trusted %s", w.Ref, now.Ref, old.Ref)
		}
		// Whoever changed the values may have changed the cloud too.
		if !m.isUnasked(w.In("apps")) {
			f.Status = finding.Warning
		}
		m.report(f)
	}
}

// accountOf gives the account of a workload's live pods. It is zero if there is none.
func (x *inventory) accountOf(pods []*evidence.Pod) evidence.Identity {
	for _, pod := range pods {
		if pod.Live() {
			return x.identities[evidence.Ref{Kind: "ServiceAccount", Namespace: pod.Namespace, Name: pod.ServiceAccount}]
		}
	}
	return evidence.Identity{}
}
