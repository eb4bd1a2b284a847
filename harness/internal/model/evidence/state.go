package evidence

import (
	"slices"
	"time"
)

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
	// Webhooks maps each webhook configuration to its revision.
	Webhooks map[string]string `json:"webhooks,omitempty"`
}

// Has reports whether the state has a workload.
func (s State) Has(workload Ref) bool {
	return slices.ContainsFunc(s.Workloads, func(w Workload) bool { return w.Ref == workload })
}

// Gate is an object that fails a component's own test of readiness.
type Gate struct {
	Ref
	Component string         `json:"component"`
	Pending   UnscrubbedText `json:"pending"`
	// Message is the object's own explanation.
	Message UnscrubbedText `json:"message,omitempty"`
	// Backends are the component's workloads, and those that it operates.
	Backends []Ref `json:"backends,omitempty"`
}

// Node is a node.
type Node struct {
	Name     string         `json:"name"`
	Kubelet  string         `json:"kubelet"`
	Ready    bool           `json:"ready"`
	Cordoned bool           `json:"cordoned,omitempty"`
	Message  UnscrubbedText `json:"message,omitempty"`
	// Placement is a digest of its labels and taints, without those of a cordon.
	Placement string `json:"placement,omitempty"`
}

// Workload is a Deployment, DaemonSet, StatefulSet, Job or bare ReplicaSet.
type Workload struct {
	Ref
	// Parent is the CronJob of a Job, whose own name changes every time.
	Parent Ref `json:"parent,omitzero"`
	// OwnerKind is that of its controller, such as a custom object that an operator made it for.
	OwnerKind string `json:"ownerKind,omitempty"`
	// Revision changes when its spec does, or when it is created anew.
	Revision string `json:"revision,omitempty"`
	// Placement is a digest of what decides where its pods may run.
	Placement   string `json:"placement,omitempty"`
	HostNetwork bool   `json:"hostNetwork,omitempty"`
	// ToleratesControlPlane is true if its pods have that toleration, and NeedsControlPlane if they select that role.
	ToleratesControlPlane bool `json:"toleratesControlPlane,omitempty"`
	NeedsControlPlane     bool `json:"needsControlPlane,omitempty"`
	// Observed is true if its controller has seen the current generation.
	Observed bool `json:"observed"`
	Desired  int  `json:"desired"`
	Total    int  `json:"total"`
	Updated  int  `json:"updated"`
	Ready    int  `json:"ready"`
	// Held counts the pods that a partition or OnDelete keeps from a rollout.
	Held int `json:"held,omitempty"`
	// CannotCreate is why its controller cannot create a pod; Failed is why it has given up.
	CannotCreate UnscrubbedText `json:"cannotCreate,omitempty"`
	Failed       UnscrubbedText `json:"failed,omitempty"`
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
	// Started is when the newest of its running containers did.
	Started time.Time `json:"started,omitzero"`
	// Secrets are those that it reads, as NAME or as NAME/KEY.
	Secrets []string `json:"secrets,omitempty"`
	// Storage is true if it can write to a claim or to its node's disk.
	Storage bool `json:"storage,omitempty"`
	// CPULimited is true if one of its containers has a CPU limit.
	CPULimited bool `json:"cpuLimited,omitempty"`
	// Finalizers are listed once it is terminating.
	Finalizers []string `json:"finalizers,omitempty"`
	// Reason is why it does not run, as its status or its Events say: CrashLoopBackOff, Unschedulable, Pulling.
	Reason  string         `json:"reason,omitempty"`
	Message UnscrubbedText `json:"message,omitempty"`
	// Budgets names those that cover it.
	Budgets []string `json:"budgets,omitempty"`
}

// Live pods are those that ought to be Ready.
func (p Pod) Live() bool {
	return p.Terminating.IsZero() && p.Phase != "Succeeded" && p.Phase != "Failed"
}

// Ref names the pod.
func (p Pod) Ref() Ref { return Ref{Kind: "Pod", Namespace: p.Namespace, Name: p.Name} }

// BudgetRefs names the budgets that cover the pod.
func (p Pod) BudgetRefs() (refs []Ref) {
	for _, name := range p.Budgets {
		refs = append(refs, Ref{Kind: "PodDisruptionBudget", Namespace: p.Namespace, Name: name})
	}
	return refs
}

// Budget is a PodDisruptionBudget's status.
type Budget struct {
	Ref
	Revision string `json:"revision,omitempty"`
	// Owner is its first owner reference.
	Owner          Ref  `json:"owner,omitzero"`
	Observed       bool `json:"observed"`
	DesiredHealthy int  `json:"desiredHealthy"`
	CurrentHealthy int  `json:"currentHealthy"`
	Allowed        int  `json:"allowed"`
	// SyncFailed is why its controller cannot work the budget out.
	SyncFailed UnscrubbedText `json:"syncFailed,omitempty"`
}

// Endpoint is a Service, an APIService or a Webhook.
type Endpoint struct {
	Ref
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitempty"`
	// Backends own the pods that its Service selects.
	Backends []Ref `json:"backends,omitempty"`
}
