package scenario

import (
	"reflect"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Component is a chart, a set of manifests, a GitOps tree, or a version of a built-in component.
type Component struct {
	input.Pos
	Name            string
	Version         Text            `yaml:"version" shorthand:"true" doc:"A release of a built-in component, such as 1.18.12."`
	With            Overrides       `yaml:"with" doc:"Overrides of a built-in component."`
	Manifests       []Text          `yaml:"manifests" doc:"Files, folders, kustomizations, .j2 templates and URLs. A later object replaces an earlier one of the same name."`
	Helm            *Helm           `yaml:"helm" doc:"A Helm release."`
	GitOps          Text            `yaml:"gitops" doc:"A folder or file. The releases that Flux or Argo CD would install from there."`
	Only            []Text          `yaml:"only" doc:"With gitops: install just these releases, and what they need. * matches any text, and changed means those that an upgrade changes."`
	Skip            []Text          `yaml:"skip" doc:"With gitops: releases to leave out, even if another needs them. With gitops or helm: changes to accept, though they are not covered. * matches any text."`
	StrictVariables *bool           `yaml:"strictVariables" doc:"With gitops: false if your Flux takes an undefined variable for an empty one, as it did before 2.9."`
	At              Text            `yaml:"at" doc:"Read its local paths at this Git revision. null in an upgrade is the working tree."`
	Fit             *bool           `yaml:"fit" doc:"Give stand-ins to what the starting stack needs and kind lacks. Default: true with gitops, and in a comparison of revisions."`
	ApplyOnly       []Text          `yaml:"applyOnly" doc:"Releases to apply and upgrade with no pods, or kinds that nothing defines. The run can then pass, and says so. * matches any text."`
	Render          *Command        `yaml:"render" doc:"A command that prints manifests, such as helmfile template. It runs at each revision, in the folder that gitops names, or else in the scenario's."`
	Sources         map[string]Text `yaml:"sources" doc:"With gitops: the folder to read each other Git repository from, by its URL. Any that is not here is fetched."`
	Settings
}

// OnlyChanged is the word in a component's only that stands for the releases that its upgrades change.
const OnlyChanged = "changed"

// Settings are those that any component takes. A built-in one has them in With, wherever they were written.
type Settings struct {
	Namespace    string            `yaml:"namespace" doc:"For objects that name none. It is created if need be."`
	Images       map[string]string `yaml:"images" doc:"Rewrites image references. A key without a tag matches every tag."`
	Load         []string          `yaml:"load" doc:"Local images to load besides those that the objects name, such as an operator's."`
	Patches      []Patch           `yaml:"patches" doc:"Changes to the rendered objects."`
	RBAC         []Text            `yaml:"rbac" doc:"Manifests that take the place of all the component's Roles and ClusterRoles."`
	Overlay      []Text            `yaml:"overlay" doc:"Manifests to add. Each object replaces the rendered one of the same name."`
	Vars         Values            `yaml:"vars" doc:"Variables for templates and for substitute. They win over the scenario's."`
	VarsFiles    []Text            `yaml:"varsFiles" doc:"Files or URLs of variables, such as an Ansible role's defaults. A later one wins, and vars win over all."`
	Substitute   bool              `yaml:"substitute" doc:"Expand ${VAR:=default} in the manifests, as clusterctl does."`
	Certificates string            `yaml:"certificates" enum:"cert-manager,self-signed" doc:"Who serves its cert-manager objects. With self-signed, rehearse issues the Secrets and injects the CA."`
	ServingCerts []ServingCert     `yaml:"servingCerts" doc:"Self-signed certificates to issue for Services. The CA goes into whatever calls them."`
	Ready        []Wait            `yaml:"ready" doc:"What else must hold for the component to be healthy, such as an operator's status."`
}

// SelfSigned is the value of Certificates that does without cert-manager.
const SelfSigned = "self-signed"

// ServingCert is a Secret with a certificate for a Service.
type ServingCert struct {
	input.Pos
	Service string `yaml:"service" required:"true" doc:"NAMESPACE/NAME."`
	Secret  string `yaml:"secret" required:"true" doc:"The Secret to create, in the Service's namespace."`
	Cert    string `yaml:"cert" doc:"The certificate's key in the Secret. Default tls.crt."`
	Key     string `yaml:"key" doc:"The private key's. Default tls.key."`
}

// With holds the overrides that every built-in component takes.
type With struct {
	input.Pos
	Settings
	Chart       Text   `yaml:"chart" doc:"A folder, a .tgz or an oci:// reference, in place of the published chart."`
	Values      Values `yaml:"values" doc:"Helm values. An upgrade replaces them whole."`
	ValuesFiles []Text `yaml:"valuesFiles" doc:"Files or URLs; a later one wins."`
	Manifests   []Text `yaml:"manifests" doc:"In place of the published manifests."`
}

// Overrides is a pointer to a struct that embeds With, and adds one built-in component's own fields.
type Overrides interface{ Common() *With }

// Common gives the embedded struct.
func (w *With) Common() *With { return w }

// BuiltIns maps the name of each built-in component to the struct of its Overrides.
type BuiltIns map[string]reflect.Type

// Helm is a release.
type Helm struct {
	input.Pos
	Chart       Text   `yaml:"chart" required:"true" shorthand:"true" doc:"A name in repo, an oci:// reference, a folder, or a .tgz file or URL."`
	Repo        string `yaml:"repo" doc:"The URL of a chart repository, or @NAME of one that helm repo add stored."`
	Version     string `yaml:"version" doc:"The chart's version, or a range."`
	Release     string `yaml:"release" doc:"Default: the component's name."`
	Namespace   string `yaml:"namespace" doc:"It is created if need be."`
	Values      Values `yaml:"values" doc:"They win over valuesFiles. An upgrade replaces them whole."`
	ValuesFiles []Text `yaml:"valuesFiles" doc:"Files or URLs; a later one wins."`
	SkipCRDs    bool   `yaml:"skipCRDs" doc:"Leave the chart's crds/ alone. Set it in an upgrade to do as Helm does."`
	Wait        bool   `yaml:"wait" doc:"As helm --wait: post-install and post-upgrade hooks run once the release is ready."`
	PlainHTTP   bool   `yaml:"plainHTTP" doc:"Reach an OCI registry without TLS."`
	CAFile      Text   `yaml:"caFile" doc:"A PEM file of CAs to trust for the chart's server, beside the system's."`

	Major          int   `yaml:"major" doc:"The version of Helm: 3 or 4. Default: that of --helm, or the scenario's, or 4."`
	ServerSide     *bool `yaml:"serverSide" doc:"As Helm 4's --server-side. Default: true for an install. An upgrade keeps the release's method."`
	ForceConflicts bool  `yaml:"forceConflicts" doc:"As Helm 4's --force-conflicts: take over the fields that something else has changed."`
	SkipSchema     bool  `yaml:"skipSchemaValidation" doc:"Do not check the values against values.schema.json."`

	// Defaults are a built-in component's values, which all others win over.
	Defaults Values
	// ChartValues takes the place of the chart's values.yaml, if it is not nil.
	ChartValues Values
	// BuildMetadata is put after a + in the chart's version.
	BuildMetadata string
	// KubeVersion is what the chart is told in place of the cluster's version.
	KubeVersion string
	// TagFilter is a regular expression. Only the tags that match it can satisfy a range.
	TagFilter string
}

// HelmDefaults are for every chart of a scenario.
type HelmDefaults struct {
	input.Pos
	Major int `yaml:"major" doc:"The version of Helm: 3 or 4. Default 4."`
}

// IsHelmMajor reports whether a number may be given as a version of Helm. Zero is the default.
func IsHelmMajor(major int) bool { return major == 0 || major == 3 || major == 4 }

// Patch changes the rendered objects that it names.
type Patch struct {
	input.Pos
	Kind      string   `yaml:"kind" required:"true" doc:"The kind of the objects to change."`
	Name      string   `yaml:"name" doc:"Default: every object of the kind."`
	Namespace string   `yaml:"namespace" doc:"Default: any."`
	Merge     Values   `yaml:"merge" doc:"A strategic merge patch; a JSON merge patch for a custom resource."`
	JSON      []Values `yaml:"json" doc:"JSON Patch operations."`
	Remove    bool     `yaml:"remove" doc:"Leave the object out."`
}
