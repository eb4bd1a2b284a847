package evidence

import (
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// Inventory is what an observation reads besides its State. It costs more, so it is not read at every sample.
type Inventory struct {
	// Window is the time that reading it took.
	Window
	// Objects are the namespaces, claims, volumes, CRDs and custom objects, and all that the scenario declares.
	Objects []Object `json:"objects,omitempty"`
	// Unread names the kinds, as Kind.group, whose objects could not be listed.
	Unread []string `json:"unread,omitempty"`
	CRDs   []CRD    `json:"crds,omitempty"`
	// SkippedCRDs are in a chart's crds/, which its release leaves alone.
	SkippedCRDs []SkippedCRD `json:"skippedCRDs,omitempty"`
	// Lists are our own, of each resource in each served version.
	Lists    []List    `json:"lists,omitempty"`
	Secrets  []Secret  `json:"secrets,omitempty"`
	Services []Service `json:"services,omitempty"`
	// Routes is only in evidence that has no References.
	Routes   []Route   `json:"routes,omitempty"`
	Webhooks []Webhook `json:"webhooks,omitempty"`
	// References and Identities are nil in evidence from before they were read.
	References *reference.Graph `json:"references,omitempty"`
	Identities []Identity       `json:"identities,omitempty"`
	// Calls is nil if there is no audit log.
	Calls *Calls `json:"calls,omitempty"`
	// Work is nil in an external cluster, and in evidence from before it was measured.
	Work *Work `json:"work,omitempty"`
	// Requests holds the answers to the scenario's requests since the last observation.
	Requests []RequestLog `json:"requests,omitempty"`
}

// Object is the part of one that the checks read.
type Object struct {
	Ref
	Group    string `json:"group,omitempty"`
	Resource string `json:"resource,omitempty"`
	UID      string `json:"uid,omitempty"`
	// Owner is its first owner reference, or a volume's claim.
	Owner Ref `json:"owner,omitzero"`
	// Generated is true if its name was made up by the API server.
	Generated bool `json:"generated,omitempty"`
	// Creator is its oldest field manager.
	Creator    string    `json:"creator,omitempty"`
	Deleting   time.Time `json:"deleting,omitzero"`
	Finalizers []string  `json:"finalizers,omitempty"`

	// These are of custom objects.
	Custom             bool        `json:"custom,omitempty"`
	Generation         int64       `json:"generation,omitempty"`
	ObservedGeneration int64       `json:"observedGeneration,omitempty"`
	Conditions         []Condition `json:"conditions,omitempty"`
	// Unknown are the paths in its content at the last observation that its CRD's schema now lacks.
	Unknown []string `json:"unknown,omitempty"`

	Declared *Declaration `json:"declared,omitempty"`
}

// Key is an object's identity.
type Key = object.Key

// Key names the object.
func (o Object) Key() Key { return o.In(o.Group) }

// Exists is false of an object that is declared, and is not in the cluster.
func (o Object) Exists() bool { return o.UID != "" }

// Declaration is what the scenario says of an object.
type Declaration struct {
	// Component is empty for an apply step's object.
	Component  string `json:"component,omitempty"`
	APIVersion string `json:"apiVersion"`
	// ZeroReplicas is true if it is written with replicas: 0.
	ZeroReplicas bool `json:"zeroReplicas,omitempty"`
	// Unknown are the paths in it that its CRD's schema lacks.
	Unknown []string `json:"unknown,omitempty"`
	// Digests show whether it was edited. A ConfigMap has one for each key. They are keyed, as a Secret's are.
	Digests map[string]string `json:"digests,omitempty"`
	// Update is the answer to a dry run of an update that changes nothing. It is zero if none was asked for.
	Update Answer `json:"update,omitzero"`
}

// Condition is a Ready or Available condition.
type Condition struct {
	Type    string         `json:"type"`
	Status  string         `json:"status"`
	Message UnscrubbedText `json:"message,omitempty"`
}

// CRD is a CustomResourceDefinition.
type CRD struct {
	Name     string   `json:"name"`
	Group    string   `json:"group"`
	Kind     string   `json:"kind"`
	Resource string   `json:"resource"`
	Served   []string `json:"served,omitempty"`
}

// SkippedCRD has a digest of its versions as the chart has them, and as the cluster does.
type SkippedCRD struct {
	Name      string `json:"name"`
	Component string `json:"component"`
	InChart   string `json:"inChart"`
	InCluster string `json:"inCluster,omitempty"`
}

// List is the answer to a list of one resource.
type List struct {
	Group    string `json:"group,omitempty"`
	Version  string `json:"version"`
	Resource string `json:"resource"`
	Answer   Answer `json:"answer"`
}

// Secret is one value of a Secret.
type Secret struct {
	Ref
	Key string `json:"key"`
	// Digest is keyed, and the key is never saved, so no guess at the value can be tested against it.
	Digest string       `json:"digest"`
	Shape  SecretShape  `json:"shape"`
	Source SecretSource `json:"source,omitempty"`
}

// SecretShape is what a value looks like.
type SecretShape string

// The shapes.
const (
	// Token is one short word, as a password is.
	Token    SecretShape = "token"
	PEM      SecretShape = "pem"
	Document SecretShape = "document"
)

// SecretSource is where a value came from. It is empty if the scenario does not declare the value.
type SecretSource string

// The sources.
const (
	// Written in a manifest, or rendered alike each time.
	Written SecretSource = "written"
	// Defaulted is true if it is rendered alike each time, by a chart whose values the last upgrade left as they were.
	Defaulted SecretSource = "defaulted"
	// Drawn is true if it differed between two renderings of the same chart with the same values.
	Drawn SecretSource = "drawn"
)

// Service has a Service's ready endpoints.
type Service struct {
	Ref
	Ready int           `json:"ready"`
	Ports []ServicePort `json:"ports,omitempty"`
	// Backends own the pods that it selects.
	Backends []Ref `json:"backends,omitempty"`
}

// ServicePort is one port.
type ServicePort struct {
	Name     string `json:"name,omitempty"`
	Port     int32  `json:"port"`
	Protocol string `json:"protocol"`
	Target   string `json:"target,omitempty"`
	// Ready counts the ready endpoints that have the port.
	Ready int `json:"ready"`
	// Connections are ours, to some of those.
	Connections []Connection `json:"connections,omitempty"`
}

// Connection is an attempt to reach a pod from its own node.
type Connection struct {
	To    string         `json:"to"`
	Error UnscrubbedText `json:"error,omitempty"`
}

// Route is an Ingress's use of a Service's port, by its name or number.
type Route struct {
	From    Ref    `json:"from"`
	Service Ref    `json:"service"`
	Port    string `json:"port"`
}

// Webhook is an admission webhook, or a CRD's conversion webhook, that is behind a Service.
type Webhook struct {
	// Name is the CRD's, for a conversion.
	Name       string `json:"name"`
	Conversion bool   `json:"conversion,omitempty"`
	Service    Ref    `json:"service"`
	Port       int32  `json:"port"`
	// Ignored is true if its failure policy lets requests through.
	Ignored bool `json:"ignored,omitempty"`
	// Handshakes are ours, with the name and the CA bundle that the API server would use.
	Handshakes []Connection `json:"handshakes,omitempty"`
}
