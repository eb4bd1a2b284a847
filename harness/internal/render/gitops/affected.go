package gitops

import (
	"cmp"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// actsOnPods tells the objects that act on pods which do not name them.
func actsOnPods(o *owned) bool {
	kinds := []string{"Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget"}
	return o.key.Group == rbacv1.GroupName || slices.Contains(kinds, o.key.Kind)
}

// affected gives the releases that run in the namespaces of those changed objects that count, or are bound to them.
func affected(before, after *tree, changed map[string]bool, counts func(*owned) bool) (ids []string) {
	namespaces, roles := map[string]bool{}, map[string]bool{}
	for id := range changed {
		for _, o := range filter(changedObjects(before.byID[id], after.byID[id]), counts) {
			for _, namespace := range o.namespaces() {
				namespaces[namespace] = true
			}
			if o.key.Kind == "ClusterRole" {
				roles[o.key.Name] = true
			}
		}
	}
	for _, rel := range slices.Concat(before.releases, after.releases) {
		for _, o := range rel.owned {
			if len(roles) > 0 && roles[o.Text("roleRef.name")] {
				for _, namespace := range subjectNamespaces(o.Object) {
					namespaces[namespace] = true
				}
			}
		}
	}
	runsThere := func(o *owned) bool { return namespaces[o.key.Namespace] && object.IsWorkload(o.Object) }
	for _, rel := range after.releases {
		if rel.id != fluxID && (rel.isChart() && namespaces[cmp.Or(rel.namespace, "default")] || slices.ContainsFunc(rel.owned, runsThere)) {
			ids = append(ids, rel.id)
		}
	}
	return ids
}

// neighbours gives the releases that are installed because objects beside them changed. One that has kinds or classes
// is no client of the workloads beside it, so a change to those alone leaves it out.
func (s *revisions) neighbours(before, after *tree) []string {
	isClient := func(id string) bool {
		return !after.IsFitted() || !slices.ContainsFunc(after.byID[id].objects, isKindOrClass)
	}
	isWorkload := func(o *owned) bool { return object.IsWorkload(o.Object) }
	return slices.Concat(
		filter(affected(before, after, s.changed, isWorkload), isClient),
		affected(before, after, s.changed, func(o *owned) bool { return !isWorkload(o) }),
	)
}

// changedObjects gives both versions of each object that differs between two versions of a release. Either may be nil.
func changedObjects(before, after *release) (changed []*owned) {
	for _, pair := range [][2]*release{{before, after}, {after, before}} {
		rel, other := cmp.Or(pair[0], &release{}), cmp.Or(pair[1], &release{})
		for _, o := range rel.owned {
			if same := other.byKey[o.key]; same == nil || !reflect.DeepEqual(same.Content(), o.Content()) {
				changed = append(changed, o)
			}
		}
	}
	return changed
}
