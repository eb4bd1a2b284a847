package collect

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const gatewayGroup = "gateway.networking.k8s.io"

// routeRule is one host and path of an Ingress, an HTTPRoute or an IngressRoute.
type routeRule struct {
	route      evidence.Ref
	host, path string
	exact      bool
	to         []servicePort
}

func (s *stack) ingressRules() (rules []routeRule) {
	for _, ingress := range s.ingresses {
		add := func(rule routeRule, to *networkingv1.IngressServiceBackend) {
			rule.route = evidence.Ref{Kind: "Ingress", Namespace: ingress.Namespace, Name: ingress.Name}
			if to != nil {
				service := serviceRef(ingress.Namespace, to.Name)
				rule.to = []servicePort{{service, cmp.Or(to.Port.Number, s.portNamed(service, to.Port.Name))}}
			}
			rules = append(rules, rule)
		}
		for _, rule := range ingress.Spec.Rules {
			for _, p := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
				exact := p.PathType != nil && *p.PathType == networkingv1.PathTypeExact
				add(routeRule{host: rule.Host, path: cmp.Or(p.Path, "/"), exact: exact}, p.Backend.Service)
			}
		}
		if fallback := ingress.Spec.DefaultBackend; fallback != nil {
			add(routeRule{path: "/"}, fallback.Service)
		}
	}
	return rules
}

func (s *stack) portNamed(service evidence.Ref, name string) int32 {
	for _, candidate := range s.services {
		for _, port := range candidate.Spec.Ports {
			if name != "" && port.Name == name && serviceRef(candidate.Namespace, candidate.Name) == service {
				return port.Port
			}
		}
	}
	return 0
}

// objectsOf gives the objects of one kind, in the order of their names.
func objectsOf(custom contents, kind string, groups ...string) (found []unstructured.Unstructured) {
	for _, o := range custom.objects {
		if o.GetKind() == kind && slices.Contains(groups, o.GroupVersionKind().Group) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return found
}

func httpRouteRules(routes, gateways []unstructured.Unstructured) (rules []routeRule) {
	for _, route := range routes {
		ref := evidence.Ref{Kind: "HTTPRoute", Namespace: route.GetNamespace(), Name: route.GetName()}
		for _, rule := range object.Maps(route.Object, "spec", "rules") {
			var to []servicePort
			for _, backend := range object.Maps(rule, "backendRefs") {
				port, _, _ := unstructured.NestedInt64(backend, "port")
				if cmp.Or(text(backend, "kind"), "Service") == "Service" {
					service := serviceRef(cmp.Or(text(backend, "namespace"), ref.Namespace), text(backend, "name"))
					to = append(to, servicePort{service, int32(port)})
				}
			}
			matches := object.Maps(rule, "matches")
			if len(matches) == 0 {
				matches = []map[string]any{{}}
			}
			for _, match := range matches {
				// A plain GET would not match these, and so would say nothing about the rule.
				if match["headers"] != nil || match["queryParams"] != nil || cmp.Or(text(match, "method"), "GET") != "GET" {
					continue
				}
				path, exact := cmp.Or(text(match, "path", "value"), "/"), text(match, "path", "type") == "Exact"
				for _, host := range hostsOf(route, gateways) {
					rules = append(rules, routeRule{route: ref, host: host, path: path, exact: exact, to: to})
				}
			}
		}
	}
	return rules
}

// hostsOf gives a route's hosts. One that names none has those of its Gateways' listeners.
func hostsOf(route unstructured.Unstructured, gateways []unstructured.Unstructured) []string {
	hosts, _, _ := unstructured.NestedStringSlice(route.Object, "spec", "hostnames")
	if len(hosts) > 0 {
		return hosts
	}
	for _, parent := range object.Maps(route.Object, "spec", "parentRefs") {
		namespace := cmp.Or(text(parent, "namespace"), route.GetNamespace())
		for _, gateway := range gateways {
			for _, listener := range object.Maps(gateway.Object, "spec", "listeners") {
				chosen := cmp.Or(text(parent, "sectionName"), text(listener, "name")) == text(listener, "name")
				if chosen && gateway.GetName() == text(parent, "name") && gateway.GetNamespace() == namespace {
					hosts = append(hosts, text(listener, "hostname"))
				}
			}
		}
	}
	if len(hosts) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// requests gives the GETs that show whether a rule works.
func (r routeRule) requests(s *stack) []evidence.RouteRequest {
	request := evidence.RouteRequest{
		Route: r.route, Host: evidence.UnscrubbedText(r.host), Rule: evidence.UnscrubbedText(r.path),
	}
	var backends []backend
	for _, to := range r.to {
		request.Services, backends = append(request.Services, to.service), append(backends, s.backends[to]...)
	}
	with := func(variant evidence.RouteVariant, path string) evidence.RouteRequest {
		request.Variant, request.Path = variant, evidence.UnscrubbedText(path)
		return request
	}
	if r.exact {
		return []evidence.RouteRequest{with("", r.path)}
	}
	prefix := literalPrefix(r.path)
	all := []evidence.RouteRequest{with("", prefix)}
	probe := httpProbeOfAny(backends)
	switch folder := strings.TrimSuffix(prefix, "/"); {
	case probe == nil || probePath(probe) == prefix:
	case strings.HasPrefix(probePath(probe), folder+"/"):
		all = append(all, with(evidence.ProbePath, probePath(probe)))
	default:
		all = append(all, with(evidence.PrefixedProbePath, folder+probePath(probe)))
	}
	return all
}

// literalPrefix cuts a path where a regular expression or a wildcard begins, as in /api(/|$)(.*).
func literalPrefix(path string) string {
	path = strings.TrimPrefix(path, "^")
	if i := strings.IndexAny(path, `([{*+?$|\`); i >= 0 {
		path = strings.TrimSuffix(path[:i], ".")
	}
	return "/" + strings.TrimPrefix(path, "/")
}
