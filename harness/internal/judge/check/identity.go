package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// recreatedAccounts finds the pods that call the API with the token of an account that was deleted and made anew.
// They get 401, which names no caller in the audit log, until the kubelet renews the token most of an hour later.
func recreatedAccounts(m *moment) {
	if m.afterDrain() {
		return
	}
	if m.now.Identities == nil {
		m.unseen("accounts and load balancers that were made anew: not checked")
		return
	}
	m.covered(len(m.now.Identities), "accounts and load balancers")
	for _, call := range m.now.calls().Last {
		pod := m.index.ByUID[call.Pod]
		if pod == nil || !pod.Live() {
			continue
		}
		ref := evidence.Ref{Kind: "ServiceAccount", Namespace: pod.Namespace, Name: pod.ServiceAccount}
		account, exists := m.now.identities[ref]
		tokenIsNew := call.At.After(account.Created.Add(timing.TokenCache))
		if !exists || tokenIsNew || m.accountAtFirstSight(pod.UID, ref) == account.UID {
			continue
		}
		f := m.about(finding.Lost, ref, finding.Recreated)
		if m.current[f.ID] == nil {
			f.Cause = finding.Recreated
			f.Message = fmt.Sprintf("%s was deleted and made anew, and %s still calls the API with the old one's token",
				ref, pod.Workload)
			f.Quote = "the API server answers such a token with 401 Unauthorized"
			f.Advice = "keep the account over an upgrade (a Helm hook is deleted each time), or restart its pods"
			m.reportEffect(f, []*finding.Finding{m.deletionOf(ref)})
		}
		f = m.current[f.ID]
		f.Pods = union(f.Pods, []string{pod.Name})
		m.addHarm(pod.Workload, f)
	}
}

// accountAtFirstSight gives the UID that an account had at the first observation of one of its pods.
func (m *moment) accountAtFirstSight(pod string, account evidence.Ref) string {
	for _, o := range m.run.Observations() {
		if identity, exists := m.inventoryOf(o).identities[account]; exists && m.indexOf(o).ByUID[pod] != nil {
			return identity.UID
		}
	}
	return m.now.identities[account].UID
}

func (m *moment) deletionOf(ref evidence.Ref) *finding.Finding {
	return m.current[m.aboutObject(finding.Lost, finding.Deleted, evidence.Object{Ref: ref}).ID]
}

// recreatedBalancers finds the LoadBalancer Services that get another address, which DNS and firewalls do not follow.
func recreatedBalancers(m *moment) {
	if m.afterDrain() || !m.now.hasRead("Service", "") {
		return
	}
	for _, old := range m.before.Identities {
		now, kept := m.successorOf(old)
		if old.Kind != "Service" || old.NodePorts != nil || kept && now.UID == old.UID || old.Pinned && now.Pinned ||
			m.isNamed(old.Ref) {
			continue
		}
		f := m.about(finding.Lost, old.Ref, finding.Recreated)
		f.Cause, f.Advice = finding.Recreated, "keep the Service, or pin its address before the upgrade"
		switch {
		case kept && now.Ref == old.Ref:
			f.Message = old.String() + " was deleted and made anew, so its load balancer gets another address"
		case kept:
			f.Message = fmt.Sprintf("%s was replaced by %s, whose load balancer gets another address", old.Ref, now.Ref)
		case m.now.services[old.Ref].Name != "":
			f.Status, f.Message = finding.Warning, old.String()+" is no longer a LoadBalancer, so its address is given up"
		default:
			continue // the check of Services tells of one that is gone
		}
		m.reportEffect(f, []*finding.Finding{m.deletionOf(old.Ref)})
	}
}

// successorOf gives the identity of the same name, or a new load balancer that has one of the old one's ports.
func (m *moment) successorOf(old evidence.Identity) (evidence.Identity, bool) {
	if same, exists := m.now.identities[old.Ref]; exists {
		return same, same.NodePorts == nil
	}
	hadPort := func(port evidence.ServicePort) bool {
		return slices.ContainsFunc(m.before.services[old.Ref].Ports, func(p evidence.ServicePort) bool {
			return p.Port == port.Port
		})
	}
	for _, now := range m.now.Identities {
		_, existed := m.before.identities[now.Ref]
		if now.Kind == old.Kind && now.NodePorts == nil && !existed &&
			slices.ContainsFunc(m.now.services[now.Ref].Ports, hadPort) {
			return now, true
		}
	}
	return evidence.Identity{}, false
}

// movedNodePorts finds the NodePort Services that listen on another port of the nodes.
func movedNodePorts(m *moment) {
	for _, old := range m.before.Identities {
		now := m.now.identities[old.Ref]
		for _, port := range slices.Sorted(maps.Keys(old.NodePorts)) {
			f := m.about(finding.Lost, old.Ref, finding.Recreated)
			if moved := now.NodePorts[port]; moved == 0 || moved == old.NodePorts[port] || m.current[f.ID] != nil {
				continue
			}
			f.Cause, f.Advice = finding.Recreated, "keep the Service, and give it a nodePort"
			f.Message = fmt.Sprintf("%s has another node port for its port %d, so clients outside cannot connect", old.Ref, port)
			f.Quote = fmt.Sprintf("it was %d, and is %d", old.NodePorts[port], now.NodePorts[port])
			if now.Pinned && !m.isUnasked(old.In("")) || m.isNamed(old.Ref) {
				f.Status = finding.Warning // somebody chose the new one
			}
			m.reportEffect(f, []*finding.Finding{m.deletionOf(old.Ref)})
		}
	}
}
