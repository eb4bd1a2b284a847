package check

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// isBroken reports whether a reply is a 404, a 5xx or none at all.
func isBroken(r evidence.Reply) bool {
	return r.Error != "" || r.Status == http.StatusNotFound || r.Status >= http.StatusInternalServerError
}

func describeReply(r evidence.Reply) string {
	if r.Error != "" {
		return "no answer: " + string(r.Error)
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
}

func isServed(r evidence.RouteReply) bool { return r.Served() }

// routes finds the hosts and paths that their controller served before the step, and does not now.
func routes(m *moment) {
	if m.now.Work == nil {
		return
	}
	m.coverRoutes()
	if m.atStart() {
		return
	}
	// A controller may still have been starting after the last drain. So the baseline is from before that drain.
	last := m.run.Steps[max(0, m.step.Index-1)]
	settled, drained := m.routesByNumber(last.Settled), m.routesByNumber(last.Drained)
	found := map[evidence.Ref]*routeFault{}
	var order []*routeFault
	for _, now := range m.now.Work.Routes {
		fault := m.compareRoute(settled[now.Number], now)
		if fault == nil || slices.Contains(drained[now.Number].Replies, fault.now) {
			continue
		}
		switch first := found[now.Route]; {
		case first == nil:
			found[now.Route], order = fault, append(order, fault)
		case first.harmless && !fault.harmless:
			*first = *fault
		case first.request.Host != now.Host || first.request.Rule != now.Rule:
			first.others = appendNew(first.others, now.Host+now.Rule)
		}
	}
	for _, fault := range order {
		m.reportRoute(fault)
	}
}

func (m *moment) routesByNumber(o *evidence.Observation) map[int]evidence.RouteRequest {
	requests := map[int]evidence.RouteRequest{}
	for _, request := range cmp.Or(m.inventoryOf(o).Work, &evidence.Work{}).Routes {
		requests[request.Number] = request
	}
	return requests
}

// workloadsOn gives the workloads behind Services. A reference that is no Service is itself a workload.
func (m *moment) workloadsOn(services ...evidence.Ref) (workloads []evidence.Ref) {
	for _, service := range services {
		if service.Kind != "Service" {
			workloads = appendNew(workloads, service)
		}
		for _, workload := range slices.Concat(m.now.services[service].Backends, m.before.services[service].Backends) {
			workloads = appendNew(workloads, workload)
		}
	}
	return workloads
}

func (m *moment) reportRoute(fault *routeFault) {
	request, through := fault.request, fault.was.Through
	hops := append(slices.Clone(request.Services), through)
	workloads := m.workloadsOn(hops...)
	// A drain also empties each emptyDir, and a program whose database was in one may then answer 500.
	excusedByDrain := m.afterDrain() &&
		(!slices.ContainsFunc(workloads, m.firstRestartedByDrain) || fault.now.Last().Status == http.StatusInternalServerError)
	meant := m.isNamed(request.Route) || m.isNamed(evidence.Ref{Kind: "Namespace", Name: request.Route.Namespace})
	if excusedByDrain || meant || m.unhealthy.lackImages(workloads) {
		return
	}
	f := m.about(finding.Unavailable, request.Route, finding.Route)
	f.Cause, f.Count = finding.Route, 1+len(fault.others)
	url := fmt.Sprintf("%s://%s%s", fault.was.Scheme, cmp.Or(request.Host, "*"), request.Path)
	f.Message = fmt.Sprintf("%s: %s now gets %s", request.Route, url, fault.gets)
	if len(fault.others) > 0 {
		f.Message += fmt.Sprintf(", and %s too", words.Plural(len(fault.others), "other path"))
	}
	f.Quote = fmt.Sprintf("through %s:%d; before the step it got %s",
		through, fault.was.Port, describeReply(fault.was.Last()))
	var causes []*finding.Finding
	for _, hop := range hops {
		cause := m.unhealthy[hop]
		// What was taken down on purpose is no more than a warning, and so is what follows from it.
		service, exists := m.now.services[hop]
		emptied := exists && service.Ready == 0 && cause != nil && cause.Status == finding.Warning
		fault.harmless = fault.harmless || emptied || m.isNamed(hop)
		causes = append(causes, cause)
	}
	var controllers []evidence.Ref
	for _, kind := range routeKinds {
		controllers = append(controllers, m.controllersOf(crdName(kind.resource, kind.group))...)
	}
	controllers = slices.DeleteFunc(controllers, func(w evidence.Ref) bool { return w.Namespace != through.Namespace })
	causes = append(causes, m.troubleOf(slices.Concat(workloads, controllers))...)
	switch {
	case request.Withdrawn:
		f.Advice = "no route has this host and path any more"
		// A chart that drops a route with its values unchanged has stopped reading one of them.
		owner := m.before.declarationOf(request.Route).Component
		fault.harmless = !slices.Contains(m.step.SameValues, owner) || slices.ContainsFunc(request.Replies, isServed) ||
			m.wereRetired(request.Services)
	case fault.now.Status == http.StatusNotFound && cmp.Or(causes...) == nil:
		f.Advice = "check that the controller still takes this route: its class, its namespace and its annotations"
	}
	if fault.harmless {
		f.Status = finding.Warning
	}
	m.reportEffect(f, causes)
	m.mayRecover(f)
}

// wereRetired reports whether Services went along with their workloads, and no new one came in their place.
func (m *moment) wereRetired(services []evidence.Ref) bool {
	isInItsPlace := func(now evidence.Service) bool {
		_, existed := m.before.services[now.Ref]
		return slices.Contains(services, now.Ref) || !existed && now.Namespace == services[0].Namespace
	}
	return len(services) > 0 && !slices.ContainsFunc(m.now.Services, isInItsPlace) &&
		!slices.ContainsFunc(m.workloadsOn(services...), m.seen.State.Has)
}

var routeKinds = []struct{ kind, resource, group string }{
	{"Ingress", "ingresses", "networking.k8s.io"},
	{"HTTPRoute", "httproutes", "gateway.networking.k8s.io"},
	{"IngressRoute", "ingressroutes", "traefik.io"},
	{"IngressRoute", "ingressroutes", "traefik.containo.us"},
}

func (x *inventory) declarationOf(route evidence.Ref) *evidence.Declaration {
	for _, kind := range routeKinds {
		if declared := x.objects[route.In(kind.group)].Declared; declared != nil && kind.kind == route.Kind {
			return declared
		}
	}
	return &evidence.Declaration{}
}

// coverRoutes counts each host and path once, whichever of its requests was served.
func (m *moment) coverRoutes() {
	type rule struct {
		route evidence.Ref
		text  evidence.UnscrubbedText
	}
	served, everServed := map[rule]bool{}, map[evidence.Ref]bool{}
	for _, request := range m.now.Work.Routes {
		i := slices.IndexFunc(request.Replies, isServed)
		if at := (rule{request.Route, request.Host + request.Rule}); i >= 0 && !served[at] {
			served[at], everServed[request.Route] = true, true
			for _, workload := range m.workloadsOn(append(slices.Clone(request.Services), request.Replies[i].Through)...) {
				m.shown(workload).Routes++
			}
		}
	}
	m.covered(len(served), "routes answered")
	var unserved []evidence.Ref
	for _, request := range m.now.Work.Routes {
		if !everServed[request.Route] {
			everServed[request.Route], unserved = true, append(unserved, request.Route)
		}
	}
	if unserved != nil && m.atStart() && !m.afterDrain() {
		m.unseen("the traffic of %s, such as %s: no controller of the starting stack served a GET",
			words.Plural(len(unserved), "route"), unserved[0])
	}
}
