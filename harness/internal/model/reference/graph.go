// Package reference reads what each object names, and finds the names that a step left pointing at nothing.
// It reads no file and no cluster, so a run gives it the cluster's objects, and diff the rendered ones.
package reference

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Graph is what a set of objects name, and what they offer to be named. It holds no value of a Secret or a ConfigMap.
type Graph struct {
	Nodes []Node `json:"nodes"`
	// Unread lists the kinds, as Kind.group, that could not be listed. A name of such an object is not judged.
	Unread []string `json:"unread,omitempty"`
}

// Node is one object.
type Node struct {
	object.Key
	Names []Reference `json:"names,omitempty"`
	// Makes are the objects that a controller creates for this one, such as a Certificate's Secret.
	Makes []object.Key `json:"makes,omitempty"`
	// Labels are kept only for the kinds that others select by label.
	Labels map[string]string `json:"labels,omitempty"`
	// Keys are those of a Secret or a ConfigMap, a Gateway's listeners, or the resources that all of a pod's containers
	// request.
	Keys    []string `json:"keys,omitempty"`
	Service *Service `json:"service,omitempty"`
	Pods    *Pods    `json:"pods,omitempty"`
	Policy  *Policy  `json:"policy,omitempty"`
	// PodWebhooks are those of a webhook configuration.
	PodWebhooks []PodWebhook `json:"podWebhooks,omitempty"`
	// Collects holds a Prometheus's selectors, by the kind that each selects.
	Collects map[string]string `json:"collects,omitempty"`
}

// Service is the part of a Service that others name.
type Service struct {
	Ports    []Port            `json:"ports,omitempty"`
	Selector map[string]string `json:"selector,omitempty"`
	// Direct is true if its name leads straight to pods or to another host, so that clients may use any port.
	Direct bool `json:"direct,omitempty"`
	// Exposed is true for a LoadBalancer or a NodePort, which has clients outside the cluster.
	Exposed bool `json:"exposed,omitempty"`
}

// Pods describes a workload's pods.
type Pods struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Ports       []Port            `json:"ports,omitempty"`
	HostNetwork bool              `json:"hostNetwork,omitempty"`
	// Stopped is true if the workload has no replicas, or is suspended.
	Stopped bool `json:"stopped,omitempty"`
}

// Port is a Service's or a container's.
type Port struct {
	Name     string `json:"name,omitempty"`
	Number   int32  `json:"number"`
	Protocol string `json:"protocol"`
	// Target is a Service's targetPort, as a name or a number.
	Target string `json:"target,omitempty"`
}

// Reference is one use of a name or a selector.
type Reference struct {
	// Field says where the object has it, such as envFrom.
	Field string `json:"field"`
	// To has no name if Selector is set.
	To object.Key `json:"to"`
	// Key is one of a Secret's or a ConfigMap's.
	Key string `json:"key,omitempty"`
	// Port is a name or a number.
	Port     string    `json:"port,omitempty"`
	Selector *Selector `json:"selector,omitempty"`
	Need     Need      `json:"need,omitempty"`
	// InText is true for a Service's address in a variable, an argument or a configuration file.
	InText bool `json:"inText,omitempty"`
}

// Selector picks objects of one kind by their labels. The kind Pod stands for any workload.
type Selector struct {
	Labels string `json:"labels"`
	// Namespaces is empty for all of them.
	Namespaces []string `json:"namespaces,omitempty"`
}

// Need says what follows if a reference does not resolve.
type Need string

// The needs.
const (
	// Required fails a step that removes the target, and warns of a new name that has no target.
	Required Need = ""
	// Wanted is a warning in both cases, because what already runs goes on without the target.
	Wanted Need = "wanted"
	// Optional is a warning if the step removes the target. A new name needs no target.
	Optional Need = "optional"
	// Presumed fails a step that removes the target. A new name is not judged, since it may mean something else.
	Presumed Need = "presumed"
)

// Source is an object to be read, with the namespace that it has in a cluster.
type Source struct {
	object.Object
	// NeedsNamespace is true if the tool that applies the object does not create its namespace.
	NeedsNamespace bool
}
