package evidence

import "time"

// Identity is an object that its users can tell from a new one of the same name: a ServiceAccount by its tokens,
// and a LoadBalancer Service by its address.
type Identity struct {
	Ref
	UID     string    `json:"uid"`
	Created time.Time `json:"created"`
	// Pinned is true for a Service that asks for a certain address.
	Pinned bool `json:"pinned,omitempty"`
}

// LastCall is when the API server last accepted a pod's token.
type LastCall struct {
	// Pod is its UID.
	Pod string    `json:"pod"`
	At  time.Time `json:"at"`
}
