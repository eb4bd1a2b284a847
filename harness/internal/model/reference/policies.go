package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Policy is a NetworkPolicy. It is judged by reading, since a rehearsal's network may not enforce it.
type Policy struct {
	Pods string `json:"pods"`
	// Rules has an entry for each direction in which the policy isolates its pods.
	Rules map[networkingv1.PolicyType][]Rule `json:"rules"`
}

// Rule admits connections with some peers on some ports. An empty list admits all.
type Rule struct {
	Peers []Peer                           `json:"peers,omitempty"`
	Ports []networkingv1.NetworkPolicyPort `json:"ports,omitempty"`
}

// Peer holds label selectors. Namespaces is nil for the policy's own namespace.
type Peer struct {
	Pods       string  `json:"pods"`
	Namespaces *string `json:"namespaces,omitempty"`
}

func readPolicy(r *reading) {
	spec := decode[networkingv1.NetworkPolicySpec](r.content, "spec")
	ingress, egress := []Rule{}, []Rule{}
	for _, rule := range spec.Ingress {
		ingress = append(ingress, Rule{peersOf(rule.From), rule.Ports})
	}
	for _, rule := range spec.Egress {
		egress = append(egress, Rule{peersOf(rule.To), rule.Ports})
	}
	r.Policy = &Policy{Pods: selectorText(&spec.PodSelector), Rules: map[networkingv1.PolicyType][]Rule{}}
	if len(spec.PolicyTypes) == 0 || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
		r.Policy.Rules[networkingv1.PolicyTypeIngress] = ingress
	}
	if len(spec.PolicyTypes) == 0 && len(egress) > 0 || slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
		r.Policy.Rules[networkingv1.PolicyTypeEgress] = egress
	}
}

func peersOf(all []networkingv1.NetworkPolicyPeer) (peers []Peer) {
	for _, p := range all {
		// The real cluster's addresses are not known, so a range may hold any pod.
		if p.IPBlock != nil {
			return nil
		}
		peer := Peer{Pods: selectorText(p.PodSelector)}
		if p.NamespaceSelector != nil {
			peer.Namespaces = new(selectorText(p.NamespaceSelector))
		}
		peers = append(peers, peer)
	}
	return peers
}

// blocker gives a policy that keeps a workload from having a connection, or nil if it may. A nil peer is anybody.
func (x *Index) blocker(direction networkingv1.PolicyType, workload, peer *Node, port Port) (isolating *Node) {
	for _, policy := range x.isolating[workload] {
		rules, isolates := policy.Policy.Rules[direction]
		if !isolates || workload.Pods.HostNetwork {
			continue
		}
		isPeer := func(p Peer) bool {
			inNamespace := p.Namespaces == nil && peer.Namespace == policy.Namespace ||
				p.Namespaces != nil && x.matches(*p.Namespaces, x.namespaceLabels(peer.Namespace))
			return inNamespace && x.matches(p.Pods, peer.Pods.Labels)
		}
		for _, rule := range rules {
			admitsPeer := peer == nil || len(rule.Peers) == 0 || slices.ContainsFunc(rule.Peers, isPeer)
			if admitsPeer && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, port.isIn)) {
				return nil
			}
		}
		// The one with rules is the one to fix, and not a policy that denies all by default.
		if isolating == nil || len(rules) > 0 {
			isolating = policy
		}
	}
	return isolating
}

func (p Port) isIn(admitted networkingv1.NetworkPolicyPort) bool {
	switch {
	case p.Protocol != string(*cmp.Or(admitted.Protocol, new(corev1.ProtocolTCP))):
		return false
	case admitted.Port == nil:
		return true
	case admitted.EndPort != nil:
		return admitted.Port.IntVal <= p.Number && p.Number <= *admitted.EndPort
	}
	return p.is(admitted.Port.String())
}

// targetOf gives the container's port behind a Service's port.
func (p *Pods) targetOf(port Port) Port {
	i := slices.IndexFunc(p.Ports, func(own Port) bool { return own.is(port.Target) && own.Protocol == port.Protocol })
	if i >= 0 {
		return p.Ports[i]
	}
	number, _ := strconv.ParseInt(port.Target, 10, 32)
	return Port{Number: int32(number), Protocol: port.Protocol}
}

// passage is how the policies treat connections to one port of a Service.
type passage struct {
	// target is the pods' own port. It is zero if no workload has it.
	target Port
	// blocker is nil if some backend can be reached.
	blocker *Node
}

func (p passage) isOpen() bool { return p.target.Number != 0 && p.blocker == nil }

// passage takes a nil client for anybody.
func (x *Index) passage(client, service *Node, port Port) (p passage) {
	for _, backend := range x.backends(service) {
		target := backend.Pods.targetOf(port)
		if target.Number == 0 {
			continue
		}
		p = passage{target, x.blocker(networkingv1.PolicyTypeIngress, backend, client, target)}
		if client != nil && p.blocker == nil {
			p.blocker = x.blocker(networkingv1.PolicyTypeEgress, client, backend, target)
		}
		if p.isOpen() {
			break
		}
	}
	return p
}

// blockedByPolicies finds the Services' ports that no client can reach any more, and the clients that are shut out.
func (c comparison) blockedByPolicies() (breaks []Break) {
	if len(c.after.isolating) == 0 {
		return nil
	}
	for i := range c.after.graph.Nodes {
		switch node := &c.after.graph.Nodes[i]; {
		case node.Service != nil:
			breaks = append(breaks, c.closedPorts(node)...)
		case node.Pods != nil && !node.Pods.Stopped && c.before.nodes[node.Key] != nil:
			breaks = append(breaks, c.shutOut(node)...)
		}
	}
	return breaks
}

func (c comparison) closedPorts(service *Node) (breaks []Break) {
	old := cmp.Or(c.before.nodes[service.Key], &Node{Service: &Service{}})
	wasOpen := func(port Port) bool { return c.before.passage(nil, old, port).isOpen() }
	isOpen := func(port Port) bool { return c.after.passage(nil, service, port).isOpen() }
	wholeIsLost := slices.ContainsFunc(old.Service.Ports, wasOpen) && !slices.ContainsFunc(service.Service.Ports, isOpen)
	for _, port := range service.Service.Ports {
		now := c.after.passage(nil, service, port)
		if now.blocker == nil {
			continue
		}
		// Closing a port that nothing names may be the very purpose of a policy.
		fails := wholeIsLost
		same := func(p Port) bool {
			return p.Number == port.Number && p.Protocol == port.Protocol || p.Name == port.Name
		}
		if i := slices.IndexFunc(old.Service.Ports, same); i >= 0 {
			was := c.before.passage(nil, old, old.Service.Ports[i])
			if was.blocker != nil {
				continue
			}
			fails = fails || was.isOpen() && (was.target.Number != now.target.Number || c.after.isPortNamed(service, port))
		}
		breaks = append(breaks, Break{
			From: now.blocker.Key, Reference: Reference{Field: "ports", To: service.Key, Port: fmt.Sprint(port.Number)},
			Cause: finding.PolicyBlocks, Fails: fails,
			What: fmt.Sprintf("does not admit port %d, to which %s sends its port %d", now.target.Number, service.Key,
				port.Number),
		})
	}
	return breaks
}

var dns = Port{Name: "dns", Number: 53, Protocol: "UDP"}

// shutOut finds the Services that a workload names, could reach before the step, and cannot now.
func (c comparison) shutOut(client *Node) (breaks []Break) {
	old := c.before.nodes[client.Key]
	for _, r := range client.Names {
		if !r.InText || c.before.clientBlocker(old, r) != nil || c.before.problem(old, r) != "" {
			continue
		}
		if policy := c.after.clientBlocker(client, r); policy != nil {
			breaks = append(breaks, Break{
				From: client.Key, Reference: r, Cause: finding.PolicyBlocks,
				Fails: slices.ContainsFunc(old.Names, func(was Reference) bool { return was.target() == r.target() }),
				What:  fmt.Sprintf("names %s (in %s), and %s now keeps it from there", r.target(), r.Field, policy.Key),
			})
		}
	}
	return breaks
}

// clientBlocker gives the policy that keeps a client from an address that other clients can reach, or nil.
func (x *Index) clientBlocker(client *Node, r Reference) (policy *Node) {
	service := x.nodes[r.To]
	if service == nil {
		return nil
	}
	if policy := x.blocker(networkingv1.PolicyTypeEgress, client, nil, dns); policy != nil {
		return policy
	}
	for _, port := range service.Service.Ports {
		if (r.Port == "" || port.is(r.Port)) && x.passage(nil, service, port).isOpen() {
			policy = x.passage(client, service, port).blocker
			if policy == nil {
				return nil
			}
		}
	}
	return policy
}
