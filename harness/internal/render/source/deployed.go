package source

import (
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// deploy completes a release of a GitOps tree as its tool would.
func (r *Renderer) deploy(ctx context.Context, c scenario.Component, target Target, rel *Release) {
	d := c.Deployed
	rel.Deployed = d
	r.fail(c.Pos, d.Fault)
	if rel.Chart != nil {
		var err error
		rel.Edits.postRenderers = d.PostRenderers
		rel.Edits.noHooks = target.Upgrade && d.NoHooksOnUpgrade || !target.Upgrade && d.NoHooksOnInstall
		rel.Chart.TakeOwnership = target.Upgrade && d.AdoptsOnUpgrade || !target.Upgrade && d.AdoptsOnInstall
		rel.Objects, err = postRender(rel.Objects, d.PostRenderers)
		r.fail(c.Pos, err)
		rel.setAsideDeclarations()
		rel.chooseCRDs(target)
		rel.Chart.Wait = rel.Chart.Wait && rel.hooksNeedWait()
		return
	}
	rel.MakesNamespaces = true
	target.APIs = slices.Concat(target.APIs, d.APIs)
	for _, h := range d.Charts {
		rendered := r.templateOnly(ctx, c.Name, h, target)
		rel.Objects = object.Overlay(rel.Objects, nameHooks(rendered.All()))
		if rendered.Chart != nil && rel.Templated == "" {
			rel.Templated = rendered.Chart.Version
		}
	}
	var written []object.Object
	for _, document := range d.Objects {
		written = append(written, object.Object{Unstructured: &unstructured.Unstructured{Object: document.Content}, From: document.Pos}.Copy())
	}
	rel.Objects = object.Overlay(rel.Objects, written)
	rel.setAsideDeclarations()
	if d.Tool == scenario.ArgoCD {
		rel.Objects = orderForSync(nameHooks(rel.Objects))
	}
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

func (rel *Release) chooseCRDs(target Target) {
	policy := rel.Deployed.CRDsOnInstall
	if target.Upgrade {
		policy = rel.Deployed.CRDsOnUpgrade
	}
	all := rel.Chart.CRDs
	rel.Chart.CRDs = nil
	for _, crd := range all {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		exists := slices.ContainsFunc(target.APIs, func(api string) bool {
			return strings.HasPrefix(api, group+"/") && strings.HasSuffix(api, "/"+kind)
		})
		if policy == scenario.SkipCRDs || policy == scenario.CreateCRDs && exists {
			rel.Chart.SkippedCRDs = append(rel.Chart.SkippedCRDs, crd)
		} else {
			rel.Chart.CRDs = append(rel.Chart.CRDs, crd)
		}
	}
}

// hooksNeedWait reports whether Helm's own wait is of use. The step waits anyway, and says more about what is not ready.
// Helm would wait for ever for a load balancer, which kind lacks.
func (rel *Release) hooksNeedWait() bool {
	isLoadBalancer := func(o object.Object) bool {
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "type")
		return o.GetKind() == "Service" && kind == "LoadBalancer"
	}
	runsAfter := func(o object.Object) bool {
		events := o.GetAnnotations()[release.HookAnnotation]
		return strings.Contains(events, "post-install") || strings.Contains(events, "post-upgrade")
	}
	return slices.ContainsFunc(rel.Chart.Hooks, runsAfter) && !slices.ContainsFunc(rel.Objects, isLoadBalancer)
}

// Tool is the one whose meaning the release keeps.
func (rel *Release) Tool() scenario.Tool {
	if rel == nil || rel.Deployed == nil {
		return ""
	}
	return rel.Deployed.Tool
}

// FluxSetting gives a kustomize.toolkit.fluxcd.io setting of an object, which may be a label or an annotation.
func FluxSetting(o object.Object, name string) string {
	key := "kustomize.toolkit.fluxcd.io/" + name
	if value, ok := o.GetAnnotations()[key]; ok {
		return strings.ToLower(value)
	}
	return strings.ToLower(o.GetLabels()[key])
}

// IsKept reports whether an object asks a tool never to prune it.
func IsKept(tool scenario.Tool, o object.Object) bool {
	if tool == scenario.ArgoCD {
		return hasSyncOption(o, "Prune=false") || hasSyncOption(o, "Prune=confirm")
	}
	return tool == scenario.Flux &&
		(FluxSetting(o, "prune") == "disabled" || FluxSetting(o, "reconcile") == "disabled" || FluxSetting(o, "ssa") == "ignore")
}

// Prunes reports whether an upgrade to this release deletes an object that it no longer has. rel may be nil.
func (rel *Release) Prunes(old object.Object) bool {
	holdsData := old.GetKind() == "Namespace" || old.GetKind() == "CustomResourceDefinition"
	switch {
	case rel == nil:
		return !holdsData
	case rel.Chart != nil:
		return old.GetAnnotations()[kube.ResourcePolicyAnno] != kube.KeepPolicy
	case rel.Deployed != nil && rel.Deployed.Moved[old.Key().Group+"/"+old.String()]:
		return false
	case rel.Tool() == "":
		return !holdsData
	case rel.Tool() == scenario.ArgoCD && rel.Deployed.Gone:
		return old.GetKind() != "CustomResourceDefinition" && !hasSyncOption(old, "Delete=false") &&
			old.GetAnnotations()[kube.ResourcePolicyAnno] != kube.KeepPolicy
	}
	return rel.Deployed.Prune && !IsKept(rel.Tool(), old) && !rel.IsSyncHook(old)
}

// Recreates reports whether the release's tool replaces an object whose immutable field changes.
func (rel *Release) Recreates(o object.Object) bool {
	switch {
	case rel.Chart != nil || rel.Tool() == "":
		return false
	case rel.Tool() == scenario.ArgoCD:
		return rel.Deployed.Force || rel.IsSyncHook(o) || hasSyncOption(o, "Force=true")
	}
	return rel.Deployed.Force || FluxSetting(o, "force") == "enabled"
}

// TreePatch is a patch of a gitops component, which need match only one of its releases.
type TreePatch struct {
	input.Pos
	Matched bool
}

func (rel *Release) matchTreePatches(patches []scenario.Patch) {
	for _, p := range patches {
		matched := !rel.Complete || slices.ContainsFunc(rel.All(), func(o object.Object) bool { return targets(p, o) })
		rel.TreePatches = append(rel.TreePatches, TreePatch{p.Pos, matched})
	}
}

// ChartVersion is that of the release's chart, whether Helm installs it or it is only rendered.
func (rel *Release) ChartVersion() string {
	if rel.Chart != nil {
		return rel.Chart.Version
	}
	return rel.Templated
}
