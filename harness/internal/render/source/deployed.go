package source

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Tool is what deploys a part of a repository. It is empty for manifests that nothing declares.
type Tool string

// The tools whose objects are read.
const (
	Flux   Tool = "Flux"
	ArgoCD Tool = "Argo CD"
)

// Deployed is one release of a GitOps tree, and how its tool installs it.
type Deployed struct {
	// Component has its name and its settings. Its Helm is set if Helm installs it.
	scenario.Component
	Tool    Tool
	Objects []object.Object
	// Charts are rendered as by "helm template", and applied with the objects.
	Charts []scenario.Helm
	// APIs are those that its charts are told of, besides the cluster's.
	APIs []string
	// PostRenderers are each laid over what the Helm release renders.
	PostRenderers []types.Kustomization
	// StorageNamespace is where the tool keeps Helm's record, if that is not the release's namespace.
	StorageNamespace string
	// Fault is why it could not be read.
	Fault error `json:"-"`
	// Digest is the same for two versions that install the same. It covers every field that JSON has.
	Digest string `json:"-"`

	Policy `json:"-"`
}

// Policy is how a tool makes a change. A new policy alone changes nothing in a cluster.
type Policy struct {
	OnInstall, OnUpgrade HelmPolicy
	// Handle says how the tool treats one object. If it is nil, the objects are treated as any manifests.
	Handle func(object.Object) Handling
	// Reinstalls reports whether the tool uninstalls the old Helm release before it installs the next. It may be nil.
	Reinstalls func(old, next *Release) bool
	// Alongside is true if the tool installs the next release without waiting for this one.
	Alongside bool
}

// HelmPolicy is for one of Helm's actions.
type HelmPolicy struct {
	CRDs    CRDPolicy
	NoHooks bool
	// TakeOwnership lets the release take over an object that exists and is not its own.
	TakeOwnership bool
}

// CRDPolicy says which of a chart's crds/ are applied. The values are Flux's.
type CRDPolicy string

// The policies.
const (
	SkipCRDs    CRDPolicy = "Skip"
	CreateCRDs  CRDPolicy = "Create"
	ReplaceCRDs CRDPolicy = "CreateReplace"
)

// Deployed renders a release of a GitOps tree.
func (r *Renderer) Deployed(ctx context.Context, d *Deployed, target Target) *Release {
	return r.release(ctx, d.Component, d, target)
}

// deploy completes a release of a GitOps tree as its tool would.
func (r *Renderer) deploy(ctx context.Context, target Target, rel *Release) {
	d := rel.Deployed
	r.fail(d.Pos, d.Fault)
	if rel.Chart != nil {
		r.deployByHelm(target, rel)
		return
	}
	rel.MakesNamespaces = true
	target.APIs = slices.Concat(target.APIs, d.APIs)
	for _, h := range d.Charts {
		rendered := r.templateOnly(ctx, d.Name, h, target)
		rel.Objects = object.Overlay(rel.Objects, rendered.All())
		if rendered.Chart != nil {
			rel.Templated = append(rel.Templated, rendered)
		}
	}
	all := object.Overlay(rel.Objects, d.Objects)
	rel.Objects = nil
	for _, o := range all {
		o = o.Copy()
		if o.GetName() == "" && d.Tool == ArgoCD { // a hook may have only the start of a name
			o.SetName(o.GetGenerateName() + "hook")
		}
		handling := rel.Handling(o)
		o.Wave = handling.Wave
		if handling.Skip {
			rel.Skipped = append(rel.Skipped, o)
		} else {
			rel.Objects = append(rel.Objects, o)
		}
	}
	rel.setAsideDeclarations()
}

func (r *Renderer) deployByHelm(target Target, rel *Release) {
	d, policy := rel.Deployed, rel.Deployed.OnInstall
	if target.Upgrade {
		policy = d.OnUpgrade
	}
	rel.Edits.postRenderers, rel.Edits.noHooks, rel.Chart.TakeOwnership = d.PostRenderers, policy.NoHooks, policy.TakeOwnership
	var err error
	rel.Objects, err = postRender(rel.Objects, d.PostRenderers)
	r.fail(d.Pos, err)
	rel.setAsideDeclarations()
	rel.Chart.chooseCRDs(policy.CRDs, target.APIs)
	rel.Chart.Wait = rel.Chart.Wait && rel.hooksNeedWait()
}

// IsForGitOps reports whether an object is an instruction to Flux or Argo CD. It is read, and never applied.
func IsForGitOps(o object.Object) bool {
	group := o.GroupVersionKind().Group
	return strings.HasSuffix(group, ".fluxcd.io") || group == "fluxcd.controlplane.io" ||
		group == "argoproj.io" && slices.Contains([]string{"Application", "ApplicationSet", "AppProject"}, o.GetKind())
}

func (rel *Release) setAsideDeclarations() {
	rel.Declares = slices.DeleteFunc(slices.Clone(rel.Objects), func(o object.Object) bool { return !IsForGitOps(o) })
	rel.Objects, rel.Edits.noGitOps = slices.DeleteFunc(rel.Objects, IsForGitOps), true
}

func (c *Chart) chooseCRDs(policy CRDPolicy, served []string) {
	all := c.CRDs
	c.CRDs = nil
	for _, crd := range all {
		kind, _ := crd.Defines()
		exists := slices.ContainsFunc(served, func(api string) bool {
			return strings.HasPrefix(api, kind.Group+"/") && strings.HasSuffix(api, "/"+kind.Kind)
		})
		if policy == SkipCRDs || policy == CreateCRDs && exists {
			c.SkippedCRDs = append(c.SkippedCRDs, crd)
		} else {
			c.CRDs = append(c.CRDs, crd)
		}
	}
}

// hooksNeedWait reports whether Helm's own wait is of use. The step waits anyway, and says more about what is not
// ready. Helm would wait for ever for a load balancer, which kind lacks.
func (rel *Release) hooksNeedWait() bool {
	isLoadBalancer := func(o object.Object) bool { return o.Is("Service") && o.Text("spec.type") == "LoadBalancer" }
	runsAfter := func(o object.Object) bool { return RunsAt(o, release.HookPostInstall, release.HookPostUpgrade) }
	return slices.ContainsFunc(rel.Chart.Hooks, runsAfter) && !slices.ContainsFunc(rel.Objects, isLoadBalancer)
}

// Tool is the one whose meaning the release keeps. rel may be nil.
func (rel *Release) Tool() Tool {
	if rel == nil {
		return ""
	}
	return cmp.Or(rel.Deployed, &Deployed{}).Tool
}

// TreePatch is a patch of a gitops component, which need match only one of its releases.
type TreePatch struct {
	scenario.Patch
	Matched bool
}

func (rel *Release) matchTreePatches(patches []scenario.Patch) {
	for _, p := range patches {
		matched := !rel.Complete || slices.ContainsFunc(rel.All(), func(o object.Object) bool { return targets(p, o) })
		rel.TreePatches = append(rel.TreePatches, TreePatch{p, matched})
	}
}

// Charts gives the release itself if Helm installs it, and else the charts that are only rendered for it.
func (rel *Release) Charts() []*Release {
	if rel.Chart != nil {
		return []*Release{rel}
	}
	return rel.Templated
}

// ChartVersion is that of the release's first chart.
func (rel *Release) ChartVersion() string {
	if charts := rel.Charts(); len(charts) > 0 {
		return charts[0].Chart.Version
	}
	return ""
}
