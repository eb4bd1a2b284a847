package evidence

import "time"

// State is the part of the cluster's objects that the checks read. It holds no spec, and so no credential.
type State struct {
	At time.Time `json:"at"`
	// Version is the API server's.
	Version   string     `json:"version"`
	Nodes     []Node     `json:"nodes,omitempty"`
	Workloads []Workload `json:"workloads,omitempty"`
	Pods      []Pod      `json:"pods,omitempty"`
	Budgets   []Budget   `json:"budgets,omitempty"`
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	Gates     []Gate     `json:"gates,omitempty"`
}

// Gate is an object that fails a component's own test of readiness.
type Gate struct {
	Ref
	Component string `json:"component"`
	Pending   Quoted `json:"pending"`
	// Message is the object's own explanation.
	Message Quoted `json:"message,omitempty"`
	// Backends are the component's workloads, and those that it operates.
	Backends []Ref `json:"backends,omitempty"`
}

// Node is a node.
type Node struct {
	Name     string `json:"name"`
	Kubelet  string `json:"kubelet"`
	Ready    bool   `json:"ready"`
	Cordoned bool   `json:"cordoned,omitempty"`
	Message  Quoted `json:"message,omitempty"`
}

// Workload is a Deployment, DaemonSet, StatefulSet, Job or bare ReplicaSet.
type Workload struct {
	Ref
	// Parent is the CronJob of a Job, whose own name changes every time.
	Parent Ref `json:"parent,omitzero"`
	// Observed: its controller has seen the current generation.
	Observed bool `json:"observed"`
	Desired  int  `json:"desired"`
	Total    int  `json:"total"`
	Updated  int  `json:"updated"`
	Ready    int  `json:"ready"`
	// Held counts the pods that a partition or OnDelete keeps from a rollout.
	Held int `json:"held,omitempty"`
	// CannotCreate is why its controller cannot create a pod; Failed is why it has given up.
	CannotCreate Quoted `json:"cannotCreate,omitempty"`
	Failed       Quoted `json:"failed,omitempty"`
}

// Pod is a pod.
type Pod struct {
	Caller
	Namespace      string   `json:"namespace"`
	Node           string   `json:"node,omitempty"`
	ServiceAccount string   `json:"serviceAccount,omitempty"`
	Images         []string `json:"images,omitempty"`
	// Digests maps its images to what the node resolved them to.
	Digests map[string]string `json:"digests,omitempty"`
	Phase   string            `json:"phase"`
	Ready   bool              `json:"ready"`
	// Reason is why it does not run, as kubectl would show it: CrashLoopBackOff, Unschedulable.
	Reason  string `json:"reason,omitempty"`
	Message Quoted `json:"message,omitempty"`
	// Budgets names those that cover it.
	Budgets []string `json:"budgets,omitempty"`
}

// Live pods are those that ought to be Ready.
func (p Pod) Live() bool {
	return p.Terminating.IsZero() && p.Phase != "Succeeded" && p.Phase != "Failed"
}

// Ref names the pod.
func (p Pod) Ref() Ref { return Ref{"Pod", p.Namespace, p.Name} }

// Budget is a PodDisruptionBudget's status.
type Budget struct {
	Ref
	Observed       bool `json:"observed"`
	DesiredHealthy int  `json:"desiredHealthy"`
	CurrentHealthy int  `json:"currentHealthy"`
	Allowed        int  `json:"allowed"`
	// SyncFailed is why its controller cannot work the budget out.
	SyncFailed Quoted `json:"syncFailed,omitempty"`
}

// Endpoint is a Service, an APIService or a Webhook.
type Endpoint struct {
	Ref
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
	// Backends own the pods that its Service selects.
	Backends []Ref `json:"backends,omitempty"`
}
