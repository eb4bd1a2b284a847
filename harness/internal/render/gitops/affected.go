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
	for _, u := range slices.Concat(before.units, after.units) {
		for _, o := range u.owned {
			if len(roles) > 0 && roles[o.Text("roleRef.name")] {
				for _, namespace := range subjectNamespaces(o.Object) {
					namespaces[namespace] = true
				}
			}
		}
	}
	runsThere := func(o *owned) bool { return namespaces[o.key.Namespace] && object.IsWorkload(o.Object) }
	for _, u := range after.units {
		if u.id != fluxID && (u.isChart() && namespaces[cmp.Or(u.namespace, "default")] || slices.ContainsFunc(u.owned, runsThere)) {
			ids = append(ids, u.id)
		}
	}
	return ids
}

// changedObjects gives both versions of each object that differs between two versions of a unit. Either may be nil.
func changedObjects(before, after *unit) (changed []*owned) {
	for _, pair := range [][2]*unit{{before, after}, {after, before}} {
		u, other := cmp.Or(pair[0], &unit{}), cmp.Or(pair[1], &unit{})
		for _, o := range u.owned {
			if same := other.byKey[o.key]; same == nil || !reflect.DeepEqual(same.Content(), o.Content()) {
				changed = append(changed, o)
			}
		}
	}
	return changed
}
