package source

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Release is one version of a component, rendered.
type Release struct {
	Name      string
	Namespace string
	// Objects have had Edits made to them.
	Objects []object.Object
	// Chart is nil for plain manifests.
	Chart *Chart
	Edits Edits
	// Complete is true if it was rendered with no fault.
	Complete bool

	// Ready must hold too, for the component to be healthy. The workloads in the namespaces that it Operates answer for that.
	Ready    []scenario.Wait
	Operates []string
	// Allow holds its known, harmless findings.
	Allow []finding.Matcher
	// Replace upgrades as clusterctl does: the old objects are deleted first.
	Replace bool
	// Transient releases are checks, which must turn healthy and are then removed.
	Transient bool
	// MakesNamespaces is for a fix, which may come before the component that would.
	MakesNamespaces bool
	// Version is a built-in component's.
	Version string
	Inputs  Inputs
	// Order is its place among a plan's releases. One that is a Rollback has that of the release that it returns to.
	Order    int
	Rollback bool

	// Deployed is set for a release of a GitOps tree. Declares holds its objects that are for Flux or Argo CD.
	Deployed *Deployed
	Declares []object.Object
	// Skipped holds the objects that no sync applies, such as a hook for the deletion of its Application.
	Skipped []object.Object
	// Templated holds the charts that are rendered for it, and that Helm does not install.
	Templated []*Release
	// Drawn holds the keys of their Secrets that get a new value at each rendering, as NAME/KEY.
	Drawn       []string
	TreePatches []TreePatch

	load []string
}

// Component renders a component.
func (r *Renderer) Component(ctx context.Context, c scenario.Component, target Target) *Release {
	return r.release(ctx, c, nil, target)
}

// release takes a nil deployed for a component that the scenario writes out.
func (r *Renderer) release(ctx context.Context, c scenario.Component, deployed *Deployed, target Target) *Release {
	rel := &Release{
		Name: c.Name, Namespace: cmp.Or(c.Namespace, "default"), Ready: c.Ready, Deployed: deployed, load: c.Load,
	}
	r.Kubernetes = target.Kubernetes
	before := r.faults()
	in := Inputs{Vars: target.Vars, Files: target.Files}.With(Inputs{c.Vars, r.VarsFiles(ctx, c.VarsFiles...), c.Substitute})
	if r.faults() > before { // each variable of an unread file would be reported as undefined
		return rel
	}
	if c.Helm != nil && c.Helm.Chart.Value != "" {
		r.fail(c.Helm.Chart.Pos, r.helm(ctx, c, target, rel))
	} else {
		rel.Objects = r.Manifests(ctx, c.Manifests, in)
	}
	rel.Edits = r.edits(ctx, c.Settings, in, certificates{target.Authority, c.Certificates == scenario.SelfSigned, c.ServingCerts, rel.Namespace})
	if deployed != nil {
		r.deploy(ctx, target, rel)
	}
	rel.Objects = rel.Edits.combine(rel.Objects)
	rel.Complete = r.faults() == before && (rel.Chart == nil || rel.Chart.Unrendered == nil)
	rel.Inputs, rel.Edits.fix = in, target.Fixes[c.Name]
	if deployed != nil {
		rel.matchTreePatches(c.Patches)
	} else {
		r.CheckPatches(rel, c.Patches)
	}
	edit := func(objects *[]object.Object) {
		var err error
		*objects, err = rel.Edits.Each(*objects)
		r.fail(c.Pos, err)
	}
	edit(&rel.Objects)
	if rel.Chart != nil {
		edit(&rel.Chart.Hooks)
		edit(&rel.Chart.CRDs)
		r.Check(rel.Edits.overlay)
	} else {
		rel.Objects = r.Check(rel.Objects)
	}
	if rel.Complete {
		rel.Edits.certificates.checkInjections(rel.All(), &r.Problems)
	}
	return rel
}

func (r *Renderer) edits(ctx context.Context, s scenario.Settings, in Inputs, certs certificates) Edits {
	overlay := r.Manifests(ctx, slices.Concat(s.RBAC, s.Overlay), in)
	for _, serving := range s.ServingCerts {
		secret, err := certs.servingSecret(serving)
		r.fail(serving.Pos, err)
		overlay = object.Overlay([]object.Object{secret}, overlay)
	}
	return Edits{patches: s.Patches, images: s.Images, overlay: overlay, ownRoles: s.RBAC != nil, certificates: certs}
}

// All includes a chart's CRDs and hooks.
func (rel *Release) All() []object.Object {
	if rel.Chart == nil {
		return rel.Objects
	}
	return slices.Concat(rel.Chart.CRDs, rel.Objects, rel.Chart.Hooks)
}

// Images lists what the release runs, and what it asks to have loaded.
func (rel *Release) Images() []string { return append(Images(rel.All()), rel.load...) }

// APIs lists what the release's CRDs serve, as Helm's .Capabilities would.
func (rel *Release) APIs() []string { return servedBy(rel.All()) }

func servedBy(objects []object.Object) []string {
	var apis []string
	for _, o := range objects {
		kind, isCRD := o.Defines()
		if !isCRD {
			continue
		}
		for _, version := range object.Maps(o.Object, "spec", "versions") {
			name, _ := version["name"].(string)
			apis = append(apis, kind.Group+"/"+name, kind.Group+"/"+name+"/"+kind.Kind)
		}
	}
	return apis
}

// SameInputs reports whether two Helm releases are made from the same chart, values and edits. They then differ only
// in what the chart draws at random.
func (rel *Release) SameInputs(other *Release) bool {
	a, b := rel.Edits, other.Edits
	return rel.Chart.sameFiles(other.Chart) && rel.Chart.SameValues(other.Chart) &&
		reflect.DeepEqual(a.postRenderers, b.postRenderers) && reflect.DeepEqual(a.patches, b.patches) &&
		reflect.DeepEqual(a.images, b.images) && reflect.DeepEqual(a.overlay, b.overlay)
}
