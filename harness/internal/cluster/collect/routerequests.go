package collect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// anyHost is sent for a rule with no host. No rule names it.
const anyHost = "rehearse.invalid"

// routeReader sends a GET for each route through each port that may be its controller's.
// No object says which Service that is, so it tries the likely ones, and keeps those that serve a route.
type routeReader struct {
	nodes WorkNodes
	// last holds the requests of the last observation, and proven the entrances that have served one.
	last   []evidence.RouteRequest
	proven map[evidence.Entrance]bool
	// numbers is by host, rule and variant.
	numbers map[[3]string]int
}

func (r *routeReader) keep(requests []evidence.RouteRequest) {
	r.last, r.proven = nil, map[evidence.Entrance]bool{}
	for _, request := range requests {
		if !request.Withdrawn {
			r.last = append(r.last, request)
		}
		for _, reply := range request.Replies {
			r.proven[reply.Entrance] = true
		}
	}
}

func (r *routeReader) read(
	ctx context.Context, s *stack, custom contents, reads []evidence.Read,
) ([]evidence.RouteRequest, error) {
	gateways := objectsOf(custom, "Gateway", gatewayGroup)
	requests := r.requestsFor(s, slices.Concat(
		s.ingressRules(),
		httpRouteRules(objectsOf(custom, "HTTPRoute", gatewayGroup), gateways),
		s.traefikRules(objectsOf(custom, "IngressRoute", "traefik.io", "traefik.containo.us")),
	))
	if len(requests) == 0 {
		return nil, nil
	}
	entrances := r.findEntrances(s, gateways, reads)
	order := slices.SortedFunc(maps.Keys(entrances), func(a, b evidence.Entrance) int {
		return compareServicePorts(servicePort{a.Through, a.Port}, servicePort{b.Through, b.Port})
	})
	// A server that also answers a host that no rule names does not look at the host.
	control := evidence.RouteRequest{Path: "/"}
	var visits []visit
	for _, e := range order {
		for _, request := range append(slices.Clip(requests), control) {
			visits = append(visits, visitFor(e, request))
		}
	}
	client := routeClient{nodes: r.nodes, entrances: entrances, order: order}
	if err := client.fetch(ctx, visits); err != nil {
		return nil, err
	}
	hasCatchAll := slices.ContainsFunc(requests, func(r evidence.RouteRequest) bool { return r.Host == "" })
	for _, e := range order {
		// A controller may redirect or refuse every host, or have a rule for every host.
		forAnyHost := client.reply(visitFor(e, control))
		differs := func(request evidence.RouteRequest) bool {
			reply := client.reply(visitFor(e, request))
			return reply.Served() && (reply.Status != forAnyHost.Status || hasCatchAll && (e.Port == 80 || e.Port == 443))
		}
		if r.proven[e] || slices.ContainsFunc(requests, differs) {
			for i := range requests {
				requests[i].Replies = append(requests[i].Replies, client.reply(visitFor(e, requests[i])))
			}
		}
	}
	return requests, nil
}

func visitFor(e evidence.Entrance, request evidence.RouteRequest) visit {
	host := strings.Replace(cmp.Or(string(request.Host), anyHost), "*", "rehearse", 1)
	return visit{e, e.Scheme + "://" + host + string(request.Path)}
}

// requestsFor also repeats the last observation's requests whose rule is gone, since clients may still send them.
func (r *routeReader) requestsFor(s *stack, rules []routeRule) (requests []evidence.RouteRequest) {
	declared := map[[2]string]bool{}
	for _, rule := range rules {
		if key := [2]string{rule.host, rule.path}; !declared[key] {
			declared[key], requests = true, append(requests, rule.requests(s)...)
		}
	}
	for i, request := range requests {
		key := [3]string{string(request.Host), string(request.Rule), string(request.Variant)}
		r.numbers[key] = cmp.Or(r.numbers[key], len(r.numbers)+1)
		requests[i].Number = r.numbers[key]
	}
	for _, old := range r.last {
		if !declared[[2]string{string(old.Host), string(old.Rule)}] {
			old.Withdrawn, old.Replies = true, nil
			requests = append(requests, old)
		}
	}
	return requests
}

// findEntrances gives the ports that may take a route's requests, each with a pod behind it if there is one.
func (r *routeReader) findEntrances(
	s *stack, gateways []unstructured.Unstructured, reads []evidence.Read,
) map[evidence.Entrance]backend {
	controllers, homes := map[evidence.Ref]bool{}, map[string]bool{}
	for _, read := range reads {
		if slices.Contains([]string{"ingresses", "httproutes", "ingressroutes"}, read.Resource) {
			controllers[read.Caller.Workload], homes[read.Caller.Workload.Namespace] = true, true
		}
	}
	schemes := map[int32]string{80: "http", 443: "https"}
	for _, gateway := range gateways {
		for _, listener := range object.Maps(gateway.Object, "spec", "listeners") {
			port, _, _ := unstructured.NestedInt64(listener, "port")
			if scheme := strings.ToLower(text(listener, "protocol")); scheme == "http" || scheme == "https" {
				schemes[int32(port)] = scheme
			}
		}
	}
	entrances, behindAService := map[evidence.Entrance]backend{}, map[backend]bool{}
	isController := func(b backend) bool { return controllers[workloadOf(b.pod)] }
	for _, service := range s.services {
		ref := serviceRef(service.Namespace, service.Name)
		// Some controllers only configure a proxy, which has its own Service.
		exposed := service.Spec.Type == corev1.ServiceTypeLoadBalancer || service.Spec.Type == corev1.ServiceTypeNodePort
		isProxy := exposed && homes[service.Namespace] || hasGatewayLabel(service.Labels)
		for _, port := range service.Spec.Ports {
			e := evidence.Entrance{Through: ref, Port: port.Port, Scheme: cmp.Or(schemes[port.Port], schemeOfName[port.Name])}
			backends := s.backends[servicePort{ref, port.Port}]
			likely := e.Scheme != "" && len(backends) > 0 && (isProxy || slices.ContainsFunc(backends, isController))
			if port.Protocol == corev1.ProtocolTCP && (likely || r.proven[e]) {
				entrances[e] = append(slices.Clip(backends), backend{})[0]
				for _, b := range backends {
					behindAService[b] = true
				}
			}
		}
	}
	for i, pod := range s.pods {
		for _, c := range pod.Spec.Containers {
			for _, port := range c.Ports {
				e := evidence.Entrance{Through: workloadOf(&pod), Port: port.HostPort, Scheme: schemes[port.HostPort]}
				b := backend{&s.pods[i], port.ContainerPort}
				if e.Scheme != "" && !behindAService[b] && (isController(b) || r.proven[e]) && podState(&pod).Ready {
					entrances[e] = b
				}
			}
		}
	}
	return entrances
}

// schemeOfName has the names that controllers' charts give to their ports.
var schemeOfName = map[string]string{"http": "http", "web": "http", "https": "https", "websecure": "https"}

// hasGatewayLabel reports whether a Service was made for a Gateway, or is Istio's.
func hasGatewayLabel(labels map[string]string) bool {
	for key := range labels {
		if strings.HasSuffix(key, "gateway-name") || key == "istio" {
			return true
		}
	}
	return false
}
