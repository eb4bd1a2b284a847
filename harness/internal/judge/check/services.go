package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// services finds those that answered before the step, and do not now.
func services(m *moment) {
	if !m.now.hasRead("Service", "") {
		return
	}
	connections := 0
	for _, service := range m.now.Services {
		for _, port := range service.Ports {
			connections += len(port.Connections)
		}
	}
	m.covered(len(m.now.Services), "Services")
	if m.run.External {
		m.unseen("whether anything listens behind a Service's port or a webhook")
	} else {
		m.covered(connections, "connections")
	}
	for _, old := range m.before.Services {
		now, exists := m.now.services[old.Ref]
		backends := slices.Concat(now.Backends, old.Backends)
		switch {
		case !slices.ContainsFunc(old.Ports, answers) && (old.Ready == 0 || len(old.Ports) > 0):
		case m.unhealthy.lackImages(backends) || m.isNamed(old.Ref):
		case !exists:
			m.serviceGone(old)
		case now.Ready == 0:
			m.noEndpoints(old, backends)
		default:
			m.ports(old, now)
		}
	}
}

func answers(port evidence.ServicePort) bool {
	connected := func(c evidence.Connection) bool { return c.Error == "" }
	return port.Ready > 0 && (len(port.Connections) == 0 || slices.ContainsFunc(port.Connections, connected))
}

// isNamed reports whether the step names an object for deletion.
func (m *moment) isNamed(ref evidence.Ref) bool {
	return slices.ContainsFunc(m.step.Named, func(key evidence.Key) bool { return key.Ref == ref })
}

func routesIn(graph *reference.Graph) (routes []evidence.Route) {
	for _, node := range graph.Nodes {
		for _, r := range node.Names {
			if node.Kind == "Ingress" && r.To.Kind == "Service" {
				routes = append(routes, evidence.Route{From: node.Ref, Service: r.To.Ref, Port: r.Port})
			}
		}
	}
	return routes
}

// hasUnseenClients reports whether a Service may have clients that no object shows.
func (m *moment) hasUnseenClients(service evidence.Ref) bool {
	node := m.now.references.Node(service.In(""))
	return node.Service == nil || node.Service.Exposed
}

// routeTo finds an Ingress that leads to a port of a Service.
func (m *moment) routeTo(service evidence.Ref, port evidence.ServicePort) (evidence.Route, bool) {
	for _, route := range m.now.Routes {
		if route.Service == service && (route.Port == port.Name || route.Port == strconv.Itoa(int(port.Port))) {
			return route, true
		}
	}
	return evidence.Route{}, false
}

// serviceGone is a fault only if something still leads there. Charts rename their Services.
func (m *moment) serviceGone(old evidence.Service) {
	lost := m.current[m.aboutObject(finding.Lost, finding.Deleted, evidence.Object{Ref: old.Ref}).ID]
	if lost != nil || m.isNamed(evidence.Ref{Kind: "Namespace", Name: old.Namespace}) || m.step.Action == evidence.Command {
		return
	}
	f := m.about(finding.Unreachable, old.Ref, finding.NoEndpoints)
	f.Cause, f.Status = finding.NoEndpoints, finding.Warning
	f.Message = old.String() + " is gone, so a client that uses its name gets no answer"
	for _, port := range old.Ports {
		if route, routed := m.routeTo(old.Ref, port); routed {
			f.Status, f.Quote = "", route.From.String()+" still leads to it"
		}
	}
	m.report(f)
	m.markUnhealthy(old.Ref, f)
}

func (m *moment) noEndpoints(old evidence.Service, backends []evidence.Ref) {
	f := m.about(finding.Unreachable, old.Ref, finding.NoEndpoints)
	f.Cause, f.Quote = finding.NoEndpoints, fmt.Sprintf("it had %s", words.Plural(old.Ready, "ready endpoint"))
	f.Message = old.String() + " has no ready endpoints, so connections to it are refused"
	var causes []*finding.Finding
	for _, backend := range backends {
		causes = append(causes, m.unhealthy[backend])
		switch cause := m.unhealthy[backend]; {
		case m.isNamed(backend), cause != nil && cause.Status != finding.Failing && cause.Status != doubtful:
			f.Status = finding.Warning // its pods were meant to go, or are excused
		case cause == nil && m.seen.State.Has(backend) && len(m.now.services[old.Ref].Backends) == 0:
			f.Advice = "its selector no longer matches the pods of " + backend.String()
		}
	}
	m.reportEffect(f, causes)
	m.mayRecover(f)
	m.markUnhealthy(old.Ref, f)
}

func (m *moment) ports(old, now evidence.Service) {
	find := func(want evidence.ServicePort) (evidence.ServicePort, bool) {
		same := func(p evidence.ServicePort) bool { return p.Port == want.Port && p.Protocol == want.Protocol }
		if i := slices.IndexFunc(now.Ports, same); i >= 0 {
			return now.Ports[i], true
		}
		return evidence.ServicePort{}, false
	}
	keepsOne := slices.ContainsFunc(old.Ports, func(p evidence.ServicePort) bool {
		port, _ := find(p)
		return answers(port)
	})
	for _, was := range old.Ports {
		port, exists := find(was)
		route, routed := m.routeTo(old.Ref, was)
		f := m.about(finding.Unreachable, old.Ref, finding.Port, fmt.Sprint(was.Port, was.Protocol))
		f.Cause, f.Message = finding.Port, fmt.Sprintf("%s no longer answers on port %d", old.Ref, was.Port)
		switch {
		case !answers(was):
			continue
		case !exists:
			f.Quote = "the Service no longer has that port"
			m.removedPorts[f.ID] = was.Port
			// A new version may drop or move a port. Whatever still names it has a finding that makes this one fail.
			if !routed && (keepsOne || !m.hasUnseenClients(old.Ref)) {
				f.Status = finding.Warning
			}
		case port.Ready == 0:
			f.Quote = fmt.Sprintf("none of its pods has the target port %s", port.Target)
		case !answers(port):
			f.Quote = fmt.Sprintf("connecting to its target %s: %s", port.Connections[0].To, port.Connections[0].Error)
			m.mayRecover(f)
		case routed && route.Port == was.Name && port.Name != was.Name:
			f.Quote = fmt.Sprintf("%s asks for the port by its old name, %s", route.From, was.Name)
			m.removedPorts[f.ID] = was.Port
		default:
			continue
		}
		m.reportEffect(f, m.troubleOf(now.Backends))
		m.markUnhealthy(old.Ref, cmp.Or(m.unhealthy[old.Ref], f))
	}
}
