package fit

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// customKind is a version of a kind that nothing installed defines.
type customKind struct {
	schema.GroupVersionKind
	isClusterWide bool
}

func (k customKind) String() string { return "the kind " + k.Kind + " of " + k.GroupVersion().String() }

// fitKinds gives a CRD that accepts anything to each kind whose own comes from outside the stack.
func (f *Fit) fitKinds() {
	atStart, ever := definedBy(f.stack.Start), definedBy(slices.Concat(f.stack.Start, f.stack.Later))
	needs := needed(f, func(o object.Object) []customKind {
		kind := o.GroupVersionKind()
		defined := ever
		if f.start[o.Key()].Unstructured != nil {
			defined = atStart
		}
		if !object.IsCustom(o) || defined[kind.GroupKind()] || defined[schema.GroupKind{Group: kind.Group}] {
			return nil
		}
		return []customKind{{kind, o.GetNamespace() == ""}}
	})
	versions := map[schema.GroupKind][]string{}
	for _, n := range needs {
		versions[n.GroupKind()] = appendNew(versions[n.GroupKind()], n.Version)
	}
	for _, n := range needs {
		if kind := n.GroupKind().String(); !slices.Contains(f.UndefinedKinds, kind) {
			f.UndefinedKinds = append(f.UndefinedKinds, kind)
			f.Objects = append(f.Objects, standInCRD(n, versions[n.GroupKind()]))
			f.adapt("the kind "+kind, "a CRD that accepts any content, and no controller")
		}
	}
}

// definedBy gives the kinds of the CRDs. It gives a group with no kind for an APIService, and for each group whose
// CRDs an operator may add as it starts.
func definedBy(objects []Object) map[schema.GroupKind]bool {
	defined, addsCRDs, groups := map[schema.GroupKind]bool{}, map[string]bool{}, map[string][]string{}
	for _, o := range objects {
		if kind, isCRD := o.Defines(); isCRD {
			defined[kind] = true
		}
		if o.GetKind() == "APIService" {
			defined[schema.GroupKind{Group: o.Text("spec.group")}] = true
		}
		if !o.Is("ClusterRole.rbac.authorization.k8s.io") {
			continue
		}
		for _, rule := range decode[rbacv1.ClusterRole](o.Object.Object).Rules {
			groups[o.Release] = append(groups[o.Release], rule.APIGroups...)
			creates := slices.Contains(rule.Verbs, "create") || slices.Contains(rule.Verbs, "*")
			if creates && slices.Contains(rule.APIGroups, "apiextensions.k8s.io") {
				addsCRDs[o.Release] = true
			}
		}
	}
	for release := range addsCRDs {
		for _, group := range groups[release] {
			defined[schema.GroupKind{Group: group}] = defined[schema.GroupKind{Group: group}] || !isWellKnown(group)
		}
	}
	return defined
}

// isWellKnown tells the groups that many operators use, and whose CRDs none of them adds.
func isWellKnown(group string) bool {
	return strings.HasSuffix(group, ".k8s.io") || group == "monitoring.coreos.com" || group == "cert-manager.io"
}

func standInCRD(kind customKind, versions []string) object.Object {
	resource, _ := meta.UnsafeGuessKindToResource(kind.GroupVersionKind)
	plural := resource.Resource
	if singular := strings.ToLower(kind.Kind); strings.HasSuffix(singular, "ay") || strings.HasSuffix(singular, "ey") {
		plural = singular + "s"
	}
	var served []any
	for i, version := range versions {
		served = append(served, map[string]any{
			"name": version, "served": true, "storage": i == 0,
			"schema": map[string]any{
				"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true},
			},
		})
	}
	scope := "Namespaced"
	if kind.isClusterWide {
		scope = "Cluster"
	}
	ref := object.Ref{Kind: "CustomResourceDefinition", Name: plural + "." + kind.Group}
	crd := standIn("apiextensions.k8s.io/v1", ref, map[string]any{"spec": map[string]any{
		"group": kind.Group, "scope": scope, "versions": served,
		"names": map[string]any{"kind": kind.Kind, "plural": plural},
	}})
	// The API server asks for this in the groups that Kubernetes owns.
	set(crd.Object, "unapproved, a stand-in", "metadata", "annotations", "api-approved.kubernetes.io")
	return crd
}

// kindsWithNoController gives those whose CRD is a stand-in, or comes from a release that has no pods.
func (f *Fit) kindsWithNoController() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, kind := range f.UndefinedKinds {
		kinds[schema.ParseGroupKind(kind)] = true
	}
	for _, o := range f.stack.Start {
		release := f.stack.Releases[o.Release]
		if kind, isCRD := o.Defines(); isCRD && (release.KindsOnly || release.NotStarted) {
			kinds[kind] = true
		}
	}
	return kinds
}
