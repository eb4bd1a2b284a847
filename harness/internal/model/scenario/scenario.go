// Package scenario reads scenario and configuration files into plain, checked values.
//
// The doc tags are the text of the JSON Schema, which is generated from these types.
package scenario

import (
	"cmp"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// APIVersion is the format of scenarios, configuration, evidence and reports.
const APIVersion = "rehearse/v1"

// DefaultKubernetes is the version for a command that names none, unless the configuration names another.
const DefaultKubernetes = "1.36"

// Defaults of every step.
const (
	DefaultTimeout = 5 * time.Minute
	DefaultSettle  = 10 * time.Second
)

// When a real trial drain follows a step.
const (
	DrainAuto   = "auto"
	DrainAlways = "always"
	DrainNever  = "never"
)

// Scenario is one file, with its variables expanded and its upgrades merged.
type Scenario struct {
	input.Pos
	APIVersion   string            `yaml:"apiVersion" required:"true" enum:"rehearse/v1" doc:"The format's version."`
	Kind         string            `yaml:"kind" required:"true" enum:"Scenario" doc:"Marks the file as a scenario."`
	Name         Text              `yaml:"name" required:"true" doc:"Names the result and its folder of evidence."`
	Description  string            `yaml:"description" doc:"What the scenario shows."`
	Source       string            `yaml:"source" doc:"The report that the scenario reproduces."`
	Vars         Values            `yaml:"vars" doc:"Values for ${name}, and for templates; --set overrides them."`
	Matrix       Matrix            `yaml:"matrix" doc:"Lists of values for variables; each combination is run. include and exclude are as in GitHub Actions."`
	Timeout      time.Duration     `yaml:"timeout" doc:"How long each action and each wait of a step may take. Default 5m."`
	Settle       time.Duration     `yaml:"settle" doc:"How long the cluster must be quiet before a step is judged. Default 10s."`
	Drain        string            `yaml:"drain" enum:"auto,always,never" doc:"When each node is drained as a trial after a step. auto, the default: if the step changed something that a drain could bring out."`
	Helm         HelmDefaults      `yaml:"helm" doc:"For every chart, those of built-in components and GitOps trees too."`
	Stack        Stack             `yaml:"stack" required:"true" doc:"Kubernetes, then the components in the order of their installation."`
	Steps        []Step            `yaml:"steps" doc:"What happens to the stack, in order."`
	CheckNetwork *bool             `yaml:"checkNetwork" doc:"Check that pods reach each other and resolve names. Default: if the stack brings its own CNI."`
	Availability []Availability    `yaml:"availability" doc:"Services to time, and limits on outages."`
	Allow        []finding.Matcher `yaml:"allow" doc:"Findings that are known and accepted, each with a reason."`
	Expect       []finding.Matcher `yaml:"expect" doc:"The findings of a known regression that the scenario reproduces."`

	// Base is the name as it is written, and Cell the values that this cell of its matrix is named for.
	Base string
	Cell map[string]string
}

// WatchAtLeast raises each step's settle, and its timeout by as much.
func (s *Scenario) WatchAtLeast(settle time.Duration) {
	for i := range s.Steps {
		more := max(0, settle-s.Steps[i].Settle)
		s.Steps[i].Settle += more
		s.Steps[i].Timeout += more
	}
}

// Stack is a starting stack, or what one upgrade changes. In an upgrade each entry is complete:
// it has been merged over the entry before it.
type Stack struct {
	input.Pos
	Kubernetes *Kubernetes
	Components []Component
	Removed    []string
}

// Kubernetes describes the cluster.
type Kubernetes struct {
	input.Pos
	Version       string `yaml:"version" shorthand:"true" doc:"A minor version, such as 1.36, or a release, such as 1.36.4."`
	Image         string `yaml:"image" doc:"A node image, in place of the one pinned for the version."`
	Workers       *int   `yaml:"workers" doc:"Default 1."`
	ControlPlanes *int   `yaml:"controlPlanes" doc:"Default 1."`
	Kind          Values `yaml:"kind" doc:"Fields of kind's own Cluster configuration."`
}

// Step has exactly one action.
type Step struct {
	input.Pos
	Name     string        `yaml:"name" doc:"Shown in place of the generated title."`
	Timeout  time.Duration `yaml:"timeout" doc:"Default: the scenario's."`
	Settle   time.Duration `yaml:"settle" doc:"Default: the scenario's."`
	Drain    string        `yaml:"drain" enum:"auto,always,never" doc:"Default: the scenario's."`
	Upgrade  *Stack        `yaml:"upgrade" action:"true" doc:"The shape of stack. Maps merge, lists and values are replaced, and null removes."`
	Rollback *Rollback     `yaml:"rollback" action:"true" doc:"Components to return to what they were before their last upgrade, or all."`
	Apply    []Text        `yaml:"apply" action:"true" doc:"Manifests to apply."`
	Delete   []Deletion    `yaml:"delete" action:"true" doc:"Manifests whose objects to delete, or objects by kind and name."`
	Wait     []Wait        `yaml:"wait" action:"true" doc:"Objects to wait for."`
	Restart  []Restart     `yaml:"restart" action:"true" doc:"Components, or workloads by kind and name, whose pods to replace."`
	Run      *Command      `yaml:"run" action:"true" doc:"A shell line, or a program and its arguments. It runs in the scenario's folder, with KUBECONFIG set."`
}

// Actions names the kinds of step.
func Actions() (names []string) {
	for _, f := range fields(reflect.TypeFor[Step]()) {
		if f.Tag.Get("action") != "" {
			names = append(names, f.Tag.Get("yaml"))
		}
	}
	return names
}

// Action names the step's kind. It is empty unless the step has exactly one.
func (s Step) Action() string {
	var set []string
	for _, f := range fields(reflect.TypeFor[Step]()) {
		if f.Tag.Get("action") != "" && !reflect.ValueOf(s).FieldByIndex(f.Index).IsNil() {
			set = append(set, f.Tag.Get("yaml"))
		}
	}
	if len(set) != 1 {
		return ""
	}
	return set[0]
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
	input.Pos
	Target
	Manifest Text `yaml:"manifest" shorthand:"true" doc:"A file, folder or URL."`
}

// Restart is an entry of a restart step.
type Restart struct {
	input.Pos
	Target
	Component string `yaml:"component" shorthand:"true" doc:"Every workload of this component."`
}

// Wait is an entry of a wait step. With no test, the objects need only exist.
type Wait struct {
	input.Pos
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
	input.Pos
	Service               string         `yaml:"service" doc:"NAMESPACE/NAME."`
	APIService            string         `yaml:"apiService" doc:"Such as v3.projectcalico.org."`
	Webhook               string         `yaml:"webhook" doc:"The name of one webhook in a webhook configuration."`
	MaxUnavailable        *time.Duration `yaml:"maxUnavailable" doc:"Being unavailable for longer in one step is a finding."`
	HTTP                  *HTTPRequest   `yaml:"http" doc:"A request to send through the Service, five times a second."`
	HTTPS                 *HTTPRequest   `yaml:"https" doc:"The same over TLS. The certificate is not verified."`
	TCP                   *TCPRequest    `yaml:"tcp" doc:"A connection to open through the Service, five times a second."`
	MaxUnavailableInDrain *time.Duration `yaml:"maxUnavailableInDrain" doc:"Failing requests for longer in one trial drain is a finding."`
}

// HTTPRequest is a GET, and the answer that counts as available.
type HTTPRequest struct {
	Port   int    `yaml:"port" required:"true" doc:"The Service's port."`
	Host   string `yaml:"host" doc:"The Host header, and the TLS server name. Default: the Service's name in the cluster."`
	Path   string `yaml:"path" doc:"Default: /."`
	Status int    `yaml:"status" doc:"Default: 200."`
	Body   string `yaml:"body" doc:"Text that the answer must hold."`
}

// TCPRequest is a connection, which is closed at once.
type TCPRequest struct {
	Port int `yaml:"port" required:"true" doc:"The Service's port."`
}

// Text is a string that remembers where it was written, for errors that come after decoding.
type Text struct {
	input.Pos
	Value string
}

// Texts gives strings that were all written in one place.
func Texts(at input.Pos, values ...string) (texts []Text) {
	for _, value := range values {
		texts = append(texts, Text{at, value})
	}
	return texts
}

// Values is free-form data, as Helm would read it from a values file.
type Values map[string]any

// Suggest says what to do about a variable that is not among the values.
func (v Values) Suggest(name string) string {
	return cmp.Or(input.Suggest(name, slices.Collect(maps.Keys(v))), "; give it a value under vars")
}

// Stacks gives the starting stack and each upgrade, with the number of its step.
func (s *Scenario) Stacks() iter.Seq2[int, Stack] {
	return func(yield func(int, Stack) bool) {
		goOn := yield(0, s.Stack)
		for i, step := range s.Steps {
			if goOn && step.Upgrade != nil {
				goOn = yield(i+1, *step.Upgrade)
			}
		}
	}
}

// ComparesRevisions reports whether all that its one upgrade does is to go from one revision to another.
func (s *Scenario) ComparesRevisions() bool {
	upgrades := slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool { return step.Upgrade == nil })
	if len(upgrades) != 1 || s.Expect != nil {
		return false
	}
	up := upgrades[0].Upgrade
	for _, next := range up.Components {
		isEarlier := func(old Component) bool { return old.Name == next.Name && old.At.Value != next.At.Value }
		if !slices.ContainsFunc(s.Stack.Components, isEarlier) {
			return false
		}
	}
	return up.Kubernetes == nil && up.Removed == nil && len(up.Components) > 0
}
