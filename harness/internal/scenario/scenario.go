// Package scenario reads scenario and configuration files into plain, checked values.
//
// The doc tags are the text of the JSON Schema, which is generated from these types.
package scenario

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// APIVersion is the format of scenarios, configuration, evidence and reports.
const APIVersion = "rehearse/v1"

// Defaults of every step.
const (
	DefaultTimeout = 5 * time.Minute
	DefaultSettle  = 10 * time.Second
)

// Scenario is one file, with its variables expanded and its upgrades merged.
type Scenario struct {
	Pos
	APIVersion   string         `yaml:"apiVersion" required:"true" enum:"rehearse/v1" doc:"The format's version."`
	Kind         string         `yaml:"kind" required:"true" enum:"Scenario" doc:"Marks the file as a scenario."`
	Name         Text           `yaml:"name" required:"true" doc:"Names the result and its folder of evidence."`
	Description  string         `yaml:"description" doc:"What the scenario shows."`
	Source       string         `yaml:"source" doc:"The report that the scenario reproduces."`
	Vars         Values         `yaml:"vars" doc:"Values for ${name}, and for templates; --set overrides them."`
	Matrix       Matrix         `yaml:"matrix" doc:"Lists of values for variables; each combination is run. include and exclude are as in GitHub Actions."`
	Timeout      time.Duration  `yaml:"timeout" doc:"How long each action and each wait of a step may take. Default 5m."`
	Settle       time.Duration  `yaml:"settle" doc:"How long the cluster must be quiet before a step is judged. Default 10s."`
	Stack        Stack          `yaml:"stack" required:"true" doc:"Kubernetes, then the components in the order of their installation."`
	Steps        []Step         `yaml:"steps" doc:"What happens to the stack, in order."`
	CheckNetwork *bool          `yaml:"checkNetwork" doc:"Check that pods reach each other and resolve names. Default: if the stack brings its own CNI."`
	Availability []Availability `yaml:"availability" doc:"Services to time, and limits on outages."`
	Allow        []Matcher      `yaml:"allow" doc:"Findings that are known and accepted, each with a reason."`
	Expect       []Matcher      `yaml:"expect" doc:"The findings of a known regression that the scenario reproduces."`

	// Base is the name as it is written, and Cell the values that this cell of its matrix is named for.
	Base string
	Cell map[string]string
}

// Stack is a starting stack, or what one upgrade changes. In an upgrade each entry is complete:
// it has been merged over the entry before it.
type Stack struct {
	Pos
	Kubernetes *Kubernetes
	Components []Component
	Removed    []string
}

// Kubernetes describes the cluster.
type Kubernetes struct {
	Pos
	Version       string `yaml:"version" shorthand:"true" doc:"A minor version, such as 1.31, or a release, such as 1.31.4."`
	Image         string `yaml:"image" doc:"A node image, in place of the one pinned for the version."`
	Workers       *int   `yaml:"workers" doc:"Default 1."`
	ControlPlanes *int   `yaml:"controlPlanes" doc:"Default 1."`
	Kind          Values `yaml:"kind" doc:"Fields of kind's own Cluster configuration."`
}

// Step has exactly one action.
type Step struct {
	Pos
	Name    string        `yaml:"name" doc:"Shown in place of the generated title."`
	Timeout time.Duration `yaml:"timeout" doc:"Default: the scenario's."`
	Settle  time.Duration `yaml:"settle" doc:"Default: the scenario's."`
	Upgrade *Stack        `yaml:"upgrade" doc:"The shape of stack. Maps merge, lists and values are replaced, and null removes."`
	Apply   []Text        `yaml:"apply" doc:"Manifests to apply."`
	Delete  []Deletion    `yaml:"delete" doc:"Manifests whose objects to delete, or objects by kind and name."`
	Wait    []Wait        `yaml:"wait" doc:"Objects to wait for."`
	Restart []Restart     `yaml:"restart" doc:"Components, or workloads by kind and name, whose pods to replace."`
	Run     *Command      `yaml:"run" doc:"A shell line, or a program and its arguments. It runs in the scenario's folder, with KUBECONFIG set."`
}

// Target names objects in the cluster.
type Target struct {
	Kind      string `yaml:"kind" doc:"As kubectl takes it: Deployment, deployments.apps or deploy."`
	Name      string `yaml:"name" doc:"One object."`
	Selector  string `yaml:"selector" doc:"Objects by label."`
	Namespace string `yaml:"namespace" doc:"Default: default."`
}

// Deletion is an entry of a delete step.
type Deletion struct {
	Pos
	Target
	Manifest Text `yaml:"manifest" shorthand:"true" doc:"A file, folder or URL."`
}

// Restart is an entry of a restart step.
type Restart struct {
	Pos
	Target
	Component string `yaml:"component" shorthand:"true" doc:"Every workload of this component."`
}

// Wait is an entry of a wait step. With no test, the objects need only exist.
type Wait struct {
	Pos
	Target
	Condition string `yaml:"condition" doc:"A status condition: Ready, or Ready=False."`
	JSONPath  string `yaml:"jsonPath" doc:"A field, such as {.status.phase}, that must be set, or equal value."`
	Value     string `yaml:"value" doc:"What jsonPath must give."`
	Gone      bool   `yaml:"gone" doc:"Wait until no such object exists."`
}

// Command is a program and its arguments.
type Command struct {
	Args []string
}

// Availability names one thing whose outages are timed.
type Availability struct {
	Pos
	Service        string         `yaml:"service" doc:"NAMESPACE/NAME."`
	APIService     string         `yaml:"apiService" doc:"Such as v3.projectcalico.org."`
	Webhook        string         `yaml:"webhook" doc:"The name of one webhook in a webhook configuration."`
	MaxUnavailable *time.Duration `yaml:"maxUnavailable" doc:"Being unavailable for longer in one step is a finding."`
}

// Matcher selects findings. A field left out matches anything, and * matches any text.
type Matcher struct {
	Pos
	Kind           string  `yaml:"kind" json:"kind" required:"true" enum:"denial,revoked,unhealthy,undrainable,unreachable,upgrade-failed,unavailable,deprecated-api,removed-api" doc:"The finding's kind."`
	Status         string  `yaml:"status" json:"status,omitempty" enum:"failing,healed,preexisting,allowed,warning" doc:"In expect only. Default: failing."`
	Step           *int    `yaml:"step" json:"step,omitempty" doc:"0 is the starting stack."`
	Subject        *string `yaml:"subject" json:"subject,omitempty" doc:"The full user name."`
	Verb           *string `yaml:"verb" json:"verb,omitempty" doc:"Such as list."`
	Group          *string `yaml:"group" json:"group,omitempty" doc:"The API group; the core group is the empty string."`
	Resource       *string `yaml:"resource" json:"resource,omitempty" doc:"Such as pods, or pods/log."`
	Subresource    *string `yaml:"subresource" json:"subresource,omitempty" doc:"Such as status."`
	Namespace      *string `yaml:"namespace" json:"namespace,omitempty" doc:"Of the call, or of the object."`
	Name           *string `yaml:"name" json:"name,omitempty" doc:"Of the object."`
	NonResourceURL *string `yaml:"nonResourceURL" json:"nonResourceURL,omitempty" doc:"Such as /metrics."`
	Object         *string `yaml:"object" json:"object,omitempty" doc:"Such as Deployment shop/cart."`
	Cause          *string `yaml:"cause" json:"cause,omitempty" doc:"Such as unready-pods."`
	Message        *string `yaml:"message" json:"message,omitempty" doc:"The finding's message."`
	Reason         string  `yaml:"reason" json:"reason,omitempty" doc:"Why the finding is acceptable. An allowance needs one."`
}

// Text is a string that remembers where it was written, for errors that come after decoding.
type Text struct {
	Pos
	Value string
}

// Texts gives strings that were all written in one place.
func Texts(at Pos, values ...string) (texts []Text) {
	for _, value := range values {
		texts = append(texts, Text{at, value})
	}
	return texts
}

// Values is free-form data, as Helm would read it from a values file.
type Values map[string]any

// Suggest says what to do about a variable that is not among the values.
func (v Values) Suggest(name string) string {
	return cmp.Or(Suggest(name, slices.Collect(maps.Keys(v))), "; give it a value under vars")
}
