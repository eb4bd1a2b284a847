package evidence

import "time"

// Identity is an object that its users can tell from a new one of the same name: a ServiceAccount by its tokens,
// a LoadBalancer Service by its address, and a NodePort Service by its ports.
type Identity struct {
	Ref
	UID     string    `json:"uid"`
	Created time.Time `json:"created"`
	// Pinned is true for a Service that asks for a certain address, or for certain node ports.
	Pinned bool `json:"pinned,omitempty"`
	// NodePorts is by the Service's own ports. Only a Service of the type NodePort has it.
	NodePorts map[int64]int64 `json:"nodePorts,omitempty"`
	// CloudRole is true for an account that has an annotation for a role in AWS, Google Cloud or Azure.
	CloudRole bool `json:"cloudRole,omitempty"`
}

// LastCall is when the API server last accepted a pod's token.
type LastCall struct {
	// Pod is its UID.
	Pod string    `json:"pod"`
	At  time.Time `json:"at"`
}
