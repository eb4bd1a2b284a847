package gitops

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const admissionGroup = "admissionregistration.k8s.io"

// kindsDefinedBy gives the kinds of the CRDs. An APIService gives its group, with no kind.
func kindsDefinedBy(objects []object.Object) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, o := range objects {
		if o.GetKind() == "CustomResourceDefinition" || o.GetKind() == "APIService" {
			kinds[schema.GroupKind{Group: o.Text("spec.group"), Kind: o.Text("spec.names.kind")}] = true
		}
	}
	return kinds
}

// governed holds the kinds that some objects define, and the rules of their webhooks and admission policies.
type governed struct {
	kinds map[schema.GroupKind]bool
	rules []map[string]any
}

func governedBy(objects []object.Object) governed {
	g := governed{kinds: kindsDefinedBy(objects)}
	for _, o := range objects {
		if o.GroupVersionKind().Group != admissionGroup {
			continue
		}
		g.rules = append(g.rules, object.Maps(o.Object, "spec", "matchConstraints", "resourceRules")...)
		for _, webhook := range object.Maps(o.Object, "webhooks") {
			g.rules = append(g.rules, object.Maps(webhook, "rules")...)
		}
	}
	return g
}

func (g governed) defines(kind schema.GroupKind) bool {
	return g.kinds[kind] || g.kinds[schema.GroupKind{Group: kind.Group}]
}

func (g governed) has(o object.Object) bool {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return g.defines(o.GroupVersionKind().GroupKind()) || slices.ContainsFunc(g.rules, func(rule map[string]any) bool {
		groups, _, _ := unstructured.NestedStringSlice(rule, "apiGroups")
		resources, _, _ := unstructured.NestedStringSlice(rule, "resources")
		admits := func(group, resource string) bool {
			return (slices.Contains(groups, "*") || slices.Contains(groups, group)) && slices.ContainsFunc(resources, func(name string) bool {
				name = strings.TrimSuffix(name, "/*")
				return name == "*" || name == resource
			})
		}
		return admits(resource.Group, resource.Resource) || object.IsWorkload(o) && admits("", "pods")
	})
}

// subjectNamespaces gives those of a binding's service accounts.
func subjectNamespaces(o object.Object) (namespaces []string) {
	for _, subject := range object.Maps(o.Object, "subjects") {
		if namespace, ok := subject["namespace"].(string); ok {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
