package capture

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// inOrder puts each release after those that define its kinds. The order of installation may not do: one can
// have begun to use a kind in a later upgrade. It notes the kinds that no release defines.
func (c *Cluster) inOrder(releases []stored) (ordered []stored) {
	definedBy := map[schema.GroupKind]int{}
	for i, r := range releases {
		for _, o := range slices.Concat(r.crds, r.objects) {
			if o.GetKind() == "CustomResourceDefinition" {
				group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
				kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
				definedBy[schema.GroupKind{Group: group, Kind: kind}] = i
			}
		}
	}
	visited := map[int]bool{}
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i] = true
		var undefined []string
		for _, o := range releases[i].objects {
			kind := o.GroupVersionKind().GroupKind()
			if definer, defined := definedBy[kind]; defined {
				visit(definer)
			} else if object.IsCustom(o) && !slices.Contains(undefined, kind.String()) {
				undefined = append(undefined, kind.String())
			}
		}
		if undefined != nil {
			c.note("release %s has objects of %s, whose CRDs are in no stored chart; what defines them must come before it",
				fullName(releases[i].Release), few(undefined))
		}
		ordered = append(ordered, releases[i])
	}
	for i := range releases {
		visit(i)
	}
	return ordered
}
