package reference

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Index answers questions about one graph.
type Index struct {
	graph *Graph
	nodes map[object.Key]*Node
	made  map[object.Key]bool
	// names holds every reference by the object that it names.
	names map[object.Key][]Reference
	// selectable holds the Services and the workloads by kind, namespace and label.
	selectable map[scope][]*Node
	// isolating holds the policies that select each workload.
	isolating   map[*Node][]*Node
	collectors  []*Node
	podWebhooks []PodWebhook
	// inhabited holds the namespaces in which some object is.
	inhabited map[string]bool
	selectors map[string]labels.Selector
}

// scope is a kind, and perhaps a namespace, and in that perhaps a label with its value.
type scope struct{ kind, namespace, label, value string }

// NewIndex takes nil for an empty graph.
func NewIndex(graph *Graph) *Index {
	x := &Index{
		graph: cmp.Or(graph, &Graph{}), nodes: map[object.Key]*Node{}, made: map[object.Key]bool{},
		names: map[object.Key][]Reference{}, selectable: map[scope][]*Node{},
		inhabited: map[string]bool{}, selectors: map[string]labels.Selector{}, isolating: map[*Node][]*Node{},
	}
	var policies []*Node
	for i := range x.graph.Nodes {
		node := &x.graph.Nodes[i]
		x.nodes[node.Key], x.inhabited[node.Namespace] = node, true
		x.podWebhooks = append(x.podWebhooks, node.PodWebhooks...)
		for _, key := range node.Makes {
			x.made[key] = true
		}
		for _, reference := range node.Names {
			x.names[reference.To] = append(x.names[reference.To], reference)
		}
		switch {
		case node.Service != nil:
			x.addSelectable("Service", node)
		case node.Pods != nil:
			x.addSelectable("Pod", node)
		case node.Policy != nil:
			policies = append(policies, node)
		case node.Collects != nil:
			x.collectors = append(x.collectors, node)
		}
	}
	for _, policy := range policies {
		for _, workload := range x.selected("Pod", Selector{policy.Policy.Pods, []string{policy.Namespace}}) {
			x.isolating[workload] = append(x.isolating[workload], policy)
		}
	}
	return x
}

func (x *Index) addSelectable(kind string, node *Node) {
	scopes := []scope{{kind: kind}, {kind: kind, namespace: node.Namespace}}
	for label, value := range node.labels() {
		scopes = append(scopes, scope{kind, node.Namespace, label, value})
	}
	for _, s := range scopes {
		x.selectable[s] = append(x.selectable[s], node)
	}
}

func (n *Node) labels() map[string]string {
	if n.Pods != nil {
		return n.Pods.Labels
	}
	return n.Labels
}

// candidates gives the fewest nodes among which a selector's matches must be, so that it is not tried on all.
func (x *Index) candidates(kind, namespace, selector string) []*Node {
	fewest, parsed := x.selectable[scope{kind: kind, namespace: namespace}], x.parse(selector)
	requirements, _ := parsed.Requirements()
	for _, r := range requirements {
		value, exact := parsed.RequiresExactMatch(r.Key())
		if labelled := x.selectable[scope{kind, namespace, r.Key(), value}]; exact && namespace != "" &&
			len(labelled) < len(fewest) {
			fewest = labelled
		}
	}
	return fewest
}

// Node gives an object's node, or an empty one.
func (x *Index) Node(key object.Key) Node { return *cmp.Or(x.nodes[key], &Node{}) }

// Count is the number of references.
func (x *Index) Count() (count int) {
	for _, references := range x.names {
		count += len(references)
	}
	return count
}

// IsScaled reports whether an autoscaler names a workload.
func (x *Index) IsScaled(workload object.Key) bool {
	return slices.ContainsFunc(x.names[workload], func(r Reference) bool { return r.Field == scaleTargetRef })
}

func (x *Index) hasRead(key object.Key) bool { return !slices.Contains(x.graph.Unread, kindOf(key)) }

// isBuiltIn reports whether every cluster has the object.
func isBuiltIn(key object.Key) bool {
	return slices.Contains([]string{
		"ServiceAccount default", "ConfigMap kube-root-ca.crt", "PriorityClass system-cluster-critical",
		"PriorityClass system-node-critical", "Namespace default", "Namespace kube-system", "Namespace kube-public",
		"Namespace kube-node-lease",
	}, key.Kind+" "+key.Name)
}

// problem says why a reference does not resolve, as the end of a sentence about its target. It is empty if it does.
func (x *Index) problem(from *Node, r Reference) string {
	if r.Selector != nil {
		return x.selectorProblem(from, r)
	}
	node := x.nodes[r.To]
	switch {
	case isBuiltIn(r.To) || x.made[r.To]:
	case node == nil:
		return "does not exist"
	case r.Key != "" && !slices.Contains(node.Keys, r.Key):
		return "has no " + r.part()
	case node.Service != nil && !hasPort(node.Service.Ports, r.Port):
		// A client of a headless Service may use any port, and an ExternalName need not list its ports.
		if !node.Service.Direct || !r.InText && node.Service.Selector != nil {
			return "has no " + r.part()
		}
	}
	return ""
}

func (x *Index) selectorProblem(from *Node, r Reference) string {
	if r.To == prometheus {
		collects := func(n *Node) bool {
			selector, has := n.Collects[from.Kind]
			return has && x.matches(selector, from.Labels)
		}
		if len(x.collectors) > 0 && !slices.ContainsFunc(x.collectors, collects) {
			return "no Prometheus selects it"
		}
		return ""
	}
	selected := x.selected(r.To.Kind, *r.Selector)
	var has []string
	for _, node := range selected {
		if hasPort(node.ports(), r.Port) {
			return ""
		}
		for _, port := range node.ports() {
			has = append(has, cmp.Or(port.Name, fmt.Sprint(port.Number)))
		}
	}
	if len(selected) == 0 {
		return "none has those labels"
	}
	slices.Sort(has)
	return fmt.Sprintf("none has that port; %s has %s", selected[0].Key,
		cmp.Or(strings.Join(slices.Compact(has), ", "), "none"))
}

func (n *Node) ports() []Port {
	if n.Service != nil {
		return n.Service.Ports
	}
	return n.Pods.Ports
}

func (x *Index) selected(kind string, selector Selector) (found []*Node) {
	namespaces := selector.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		for _, node := range x.candidates(kind, namespace, selector.Labels) {
			if x.matches(selector.Labels, node.labels()) {
				found = append(found, node)
			}
		}
	}
	return found
}

// backends gives the workloads that serve a Service. It takes nil.
func (x *Index) backends(service *Node) []*Node {
	if service == nil || service.Service == nil || len(service.Service.Selector) == 0 {
		return nil
	}
	selector := Selector{Labels: labels.Set(service.Service.Selector).String(), Namespaces: []string{service.Namespace}}
	return slices.DeleteFunc(x.selected("Pod", selector), func(n *Node) bool {
		return n.Group == "batch" || n.Pods.Stopped
	})
}

func (x *Index) matches(selector string, has map[string]string) bool {
	return x.parse(selector).Matches(labels.Set(has))
}

func (x *Index) parse(selector string) labels.Selector {
	if x.selectors[selector] == nil {
		parsed, err := labels.Parse(selector)
		if err != nil {
			parsed = labels.Nothing()
		}
		x.selectors[selector] = parsed
	}
	return x.selectors[selector]
}

func (x *Index) namespaceLabels(name string) map[string]string {
	has := map[string]string{corev1.LabelMetadataName: name}
	maps.Copy(has, x.Node(namespaceKey(name)).Labels)
	return has
}

// isPortNamed reports whether some object names or monitors a Service's port.
func (x *Index) isPortNamed(service *Node, port Port) bool {
	names := func(r Reference) bool {
		return r.Port != "" && port.is(r.Port) && (r.Selector == nil ||
			slices.Contains(x.selected("Service", *r.Selector), service))
	}
	return slices.ContainsFunc(x.names[service.Key], names) ||
		slices.ContainsFunc(x.names[keyOf("Service", "", "")], names)
}
