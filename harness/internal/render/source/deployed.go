package source

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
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
	APIs          []string
	PostRenderers PostRenderers
	// SyncOptions are those that change how the objects are applied, so a change of them is a change of the release.
	SyncOptions []string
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
	// ServerSide is nil to leave the method to Helm.
	ServerSide *bool
	// Force replaces each object, unless the method is server-side apply.
	Force bool
	// PreserveValues lays the values over all that the release had before, the old chart's defaults too.
	PreserveValues bool
	SkipSchema     bool
	WaitForJobs    bool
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
	c := d.Component
	if c.Helm != nil {
		c.Helm = d.policyFor(target).applyTo(*c.Helm, target.Cluster.Installed[d.Name])
	}
	return r.release(ctx, c, d, target)
}

func (d *Deployed) policyFor(target Target) HelmPolicy {
	if target.Upgrade {
		return d.OnUpgrade
	}
	return d.OnInstall
}

// applyTo sets what changes how a chart is rendered. old may be nil.
func (p HelmPolicy) applyTo(h scenario.Helm, old *Release) *scenario.Helm {
	h.SkipSchema, h.ServerSide = h.SkipSchema || p.SkipSchema, p.ServerSide
	if !p.PreserveValues || old == nil || old.Chart == nil {
		return &h
	}
	if prepared, err := old.Chart.prepare(); err == nil { // its own rendering has reported the error
		_, oldValues := old.Chart.Inputs()
		h.ChartValues, h.Values = prepared.Values, util.CoalesceTables(MergeValues(nil, h.Values), oldValues)
	}
	return &h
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
			rel.Templated, rel.Drawn = append(rel.Templated, rendered), append(rel.Drawn, rendered.drawnKeys(ctx)...)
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
		if handling.Skip || handling.Paused && !target.IsStart {
			rel.Skipped = append(rel.Skipped, o)
			continue
		}
		for _, wave := range append([]int{handling.Wave}, handling.LaterWaves...) {
			o.Wave = wave
			rel.Objects = append(rel.Objects, o)
		}
	}
	rel.setAsideDeclarations()
}

func (r *Renderer) deployByHelm(target Target, rel *Release) {
	d, policy, chart := rel.Deployed, rel.Deployed.policyFor(target), rel.Chart
	rel.Edits.postRenderers, rel.Edits.noHooks = d.PostRenderers, policy.NoHooks
	if chart.Helm == helm.V3 {
		rel.Edits.postRenderers.Strategy = NoHooks
	}
	chart.TakeOwnership, chart.WaitForJobs, chart.ForceReplace = policy.TakeOwnership, policy.WaitForJobs, policy.Force
	chart.ForceConflicts = d.Tool == Flux
	var err error
	rel.Objects, chart.Hooks, err = rel.Edits.postRenderers.run(rel.Objects, chart.Hooks)
	r.fail(d.Pos, err)
	rel.setAsideDeclarations()
	if d.Tool == Flux { // it ignores all else in crds/
		chart.CRDs = slices.DeleteFunc(chart.CRDs, func(o object.Object) bool { return !o.Is(object.CRDKind) })
	}
	chart.chooseCRDs(policy.CRDs, target.APIs)
	chart.Wait = chart.Wait && rel.hooksNeedWait()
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
