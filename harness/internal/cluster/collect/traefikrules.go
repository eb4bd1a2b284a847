package collect

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

var (
	// matcher is one call in a Traefik rule, such as Host(`a`, `b`), and argument is one of its quoted texts.
	matcher  = regexp.MustCompile("(!?)\\s*(\\w+)\\(((?:\\s*[`\"][^`\"]*[`\"]\\s*,?)+)\\s*\\)")
	argument = regexp.MustCompile("[`\"]([^`\"]*)[`\"]")
	// placeholder is a part of a path that stands for any segment, such as {id} or {id:[0-9]+}.
	placeholder = regexp.MustCompile(`\{\w+(:[^/]*)?\}`)
)

// traefikRules reads the IngressRoutes. It pairs each host of a rule with each of its paths, and so may ask for more
// than the rule matches. What was never served is not compared.
func (s *stack) traefikRules(routes []unstructured.Unstructured) (rules []routeRule) {
	for _, route := range routes {
		ref := evidence.Ref{Kind: "IngressRoute", Namespace: route.GetNamespace(), Name: route.GetName()}
		for _, rule := range object.Maps(route.Object, "spec", "routes") {
			var to []servicePort
			for _, backend := range object.Maps(rule, "services") {
				if cmp.Or(text(backend, "kind"), "Service") == "Service" {
					service := serviceRef(cmp.Or(text(backend, "namespace"), ref.Namespace), text(backend, "name"))
					to = append(to, servicePort{service, s.traefikPort(service, backend)})
				}
			}
			hosts, paths := parseMatch(text(rule, "match"))
			for _, host := range hosts {
				for _, path := range paths {
					rules = append(rules, routeRule{route: ref, host: host, path: path.path, exact: path.exact, to: to})
				}
			}
		}
	}
	return rules
}

// traefikPort reads a field that is a number, a number in quotes or a name.
func (s *stack) traefikPort(service evidence.Ref, backend map[string]any) int32 {
	number, _, _ := unstructured.NestedInt64(backend, "port")
	quoted, _ := strconv.ParseInt(text(backend, "port"), 10, 32)
	return cmp.Or(int32(number), int32(quoted), s.portNamed(service, text(backend, "port")))
}

// parseMatch gives no host for a rule that a plain GET may not match.
func parseMatch(match string) (hosts []string, paths []routeRule) {
	for _, call := range matcher.FindAllStringSubmatch(match, -1) {
		for _, quoted := range argument.FindAllStringSubmatch(call[3], -1) {
			switch name, value := call[2], quoted[1]; {
			case call[1] == "!", name == "Method" && strings.Contains(call[3], "GET"):
			case name == "Host" || name == "HostHeader":
				hosts = append(hosts, value)
			case name == "Path":
				paths = append(paths, routeRule{path: placeholder.ReplaceAllString(value, "1"), exact: true})
			case name == "PathPrefix" || name == "PathRegexp":
				paths = append(paths, routeRule{path: value})
			default:
				return nil, nil
			}
		}
	}
	if hosts == nil {
		hosts = []string{""}
	}
	if paths == nil {
		paths = []routeRule{{path: "/"}}
	}
	return hosts, paths
}
