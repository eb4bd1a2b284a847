package gitops

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// affected gives the releases that run in the namespaces of the changed objects, or are bound to the changed roles.
func affected(before, after *tree, changed map[string]bool) (ids []string) {
	namespaces, roles := map[string]bool{}, map[string]bool{}
	for id := range changed {
		for _, o := range changedObjects(before.byID[id], after.byID[id]) {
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
