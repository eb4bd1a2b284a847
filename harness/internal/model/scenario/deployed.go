package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// DefaultKubernetes is the version for a comparison that names none.
const DefaultKubernetes = "1.31"

// OnlyChanged is the word in a component's only that stands for the releases that its upgrades change.
const OnlyChanged = "changed"

// Tool is what deploys a part of a repository. The zero Tool applies and prunes as for any manifests.
type Tool string

// The tools whose objects are read.
const (
	Flux   Tool = "Flux"
	ArgoCD Tool = "Argo CD"
)

// Deployed is one release of a GitOps tree, and how its tool installs it. A Helm release is in the component's Helm.
type Deployed struct {
	Tool    Tool
	Objects []Document
	// Charts are rendered as by "helm template", and applied with the objects.
	Charts []Helm
	// APIs are those that its charts are told of, besides the cluster's.
	APIs []string
	// PostRenderers are kustomizations, each laid over what the Helm release renders.
	PostRenderers []Values
	// CRDsOnInstall and CRDsOnUpgrade are for the Helm release's crds/.
	CRDsOnInstall, CRDsOnUpgrade       CRDPolicy
	NoHooksOnInstall, NoHooksOnUpgrade bool
	// AdoptsOnInstall and AdoptsOnUpgrade: the Helm release takes over an object that exists and is not its own.
	AdoptsOnInstall, AdoptsOnUpgrade bool
	// Prune deletes the objects that it no longer has, but for those in Moved, by their keys.
	Prune bool
	Moved map[string]bool
	// Force deletes and creates an object whose immutable field changes.
	Force bool
	// Alongside: its tool installs the next component without waiting for this one.
	Alongside bool
	// Gone: the repository no longer has it.
	Gone bool
	// Fault is why it could not be read.
	Fault error
}

// CRDPolicy says which of a chart's crds/ are applied. The values are Flux's.
type CRDPolicy string

// The policies.
const (
	SkipCRDs    CRDPolicy = "Skip"
	CreateCRDs  CRDPolicy = "Create"
	ReplaceCRDs CRDPolicy = "CreateReplace"
)

// Document is a Kubernetes object, and the place where it was written.
type Document struct {
	input.Pos
	Content map[string]any
}

// Reading says what a scenario takes from GitOps trees, and what it does not.
type Reading struct {
	// Releases are in the order of their installation.
	Releases []Listed
	// LeftOut holds sentences.
	LeftOut []string
	Unread  []Unread
	// Compares: the upgrade is from one revision or path to another, so it may rightly change nothing.
	Compares bool
	// NoChange: it does change nothing, so there is nothing to run.
	NoChange bool
	// Secrets are values that went from a Secret into a chart's values or a variable.
	Secrets [][]byte
}

// Listed is one release of a tree.
type Listed struct {
	Name string `json:"name"`
	// Origin is what declares it, such as "HelmRelease traefik/traefik".
	Origin  string `json:"origin"`
	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"`
	// After names the releases that it must follow.
	After   []string `json:"after,omitempty"`
	Changed bool     `json:"changed"`
	// Chosen: it is installed for its own sake, and not because another needs it.
	Chosen    bool `json:"chosen"`
	Installed bool `json:"installed"`
	// Partly: only some of its objects are installed.
	Partly bool `json:"partly,omitempty"`
}

// Unread is a part of a tree that cannot be read.
type Unread struct {
	input.Pos
	// Name is what skip takes.
	Name    string `json:"name"`
	What    string `json:"what"`
	Advice  string `json:"advice"`
	Changed bool   `json:"changed"`
	Skipped bool   `json:"skipped"`
}

func (u Unread) String() string { return u.summary() + "; " + u.Advice }

func (u Unread) summary() string {
	if u.Changed {
		return fmt.Sprintf("%s, and it changed (%s)", u.What, u.Where())
	}
	return fmt.Sprintf("%s (%s)", u.What, u.Where())
}

// Refusal names each change that could not be read. No verdict would cover it. r may be nil.
func (r *Reading) Refusal() error {
	if r == nil {
		return nil
	}
	var problems input.Problems
	for _, u := range r.Unread {
		if u.Changed && !u.Skipped {
			problems.Add(u.Pos, "this change cannot be read: %s; %s. To rehearse the rest without it, use --skip %s, "+
				"or skip in a scenario", u.What, u.Advice, u.Name)
		}
	}
	return problems.Err()
}

// Note adds sentences to LeftOut, each once.
func (r *Reading) Note(sentences ...string) {
	for _, sentence := range sentences {
		if !slices.Contains(r.LeftOut, sentence) {
			r.LeftOut = append(r.LeftOut, sentence)
		}
	}
}

// Limits gives all that is left out or unread, as sentences.
func (r *Reading) Limits() []string {
	lines := slices.Clone(r.LeftOut)
	var advice []string
	things := map[string][]string{}
	for _, u := range r.Unread {
		if things[u.Advice] == nil {
			advice = append(advice, u.Advice)
		}
		things[u.Advice] = append(things[u.Advice], u.summary())
	}
	for _, text := range advice {
		lines = append(lines, "not read: "+strings.Join(things[text], "; ")+"; "+text)
	}
	return lines
}
