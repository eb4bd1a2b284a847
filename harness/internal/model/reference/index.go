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
	// selectable holds the Services and the workloads, by kind and namespace. No namespace means all of them.
	selectable  map[[2]string][]*Node
	policies    map[string][]*Node
	collectors  []*Node
	podWebhooks []PodWebhook
	// inhabited holds the namespaces in which some object is.
	inhabited map[string]bool
	selectors map[string]labels.Selector
}

// NewIndex takes nil for an empty graph.
func NewIndex(graph *Graph) *Index {
	x := &Index{
		graph: cmp.Or(graph, &Graph{}), nodes: map[object.Key]*Node{}, made: map[object.Key]bool{},
		names: map[object.Key][]Reference{}, selectable: map[[2]string][]*Node{}, policies: map[string][]*Node{},
		inhabited: map[string]bool{}, selectors: map[string]labels.Selector{},
	}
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
			x.policies[node.Namespace] = append(x.policies[node.Namespace], node)
		case node.Collects != nil:
			x.collectors = append(x.collectors, node)
		}
	}
	return x
}

func (x *Index) addSelectable(kind string, node *Node) {
	for _, scope := range [][2]string{{kind, node.Namespace}, {kind, ""}} {
		x.selectable[scope] = append(x.selectable[scope], node)
	}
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
		for _, node := range x.selectable[[2]string{kind, namespace}] {
			has := node.Labels
			if node.Pods != nil {
				has = node.Pods.Labels
			}
			if x.matches(selector.Labels, has) {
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
	if x.selectors[selector] == nil {
		parsed, err := labels.Parse(selector)
		if err != nil {
			parsed = labels.Nothing()
		}
		x.selectors[selector] = parsed
	}
	return x.selectors[selector].Matches(labels.Set(has))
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
