package gitops

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// affected gives the releases that run in the namespaces of a unit's changed objects.
func affected(before, after *tree, id string) (ids []string) {
	namespaces, roles := map[string]bool{}, map[string]bool{}
	changed := changedObjects(before.byID[id], after.byID[id])
	for _, change := range changed {
		namespaces[change.unit.namespaceOf(change.Object)] = true
		if change.GetKind() == "Namespace" {
			namespaces[change.GetName()] = true
		}
		roles[change.GetKind()+" "+change.GetName()] = true
	}
	for _, t := range []*tree{before, after} {
		for _, u := range t.units {
			for _, o := range u.objects {
				role, _, _ := unstructured.NestedString(o.Object, "roleRef", "name")
				if roles["ClusterRole "+role] || roles[o.GetKind()+" "+o.GetName()] {
					for _, namespace := range subjectNamespaces(o) {
						namespaces[namespace] = true
					}
				}
			}
		}
	}
	for _, u := range after.units {
		runsThere := u.isChart() && namespaces[cmp.Or(u.namespace, "default")] ||
			slices.ContainsFunc(u.objects, func(o object.Object) bool { return isWorkload(o) && namespaces[u.namespaceOf(o)] })
		if runsThere && u.id != fluxID {
			ids = append(ids, u.id)
		}
	}
	return ids
}

// placed is an object with the unit that has it.
type placed struct {
	object.Object
	unit *unit
}

// changedObjects gives both versions of each object that differs between two versions of a unit. Either may be nil.
func changedObjects(before, after *unit) (changed []placed) {
	for _, pair := range [][2]*unit{{before, after}, {after, before}} {
		u, other := cmp.Or(pair[0], &unit{}), cmp.Or(pair[1], &unit{})
		others := map[string]object.Object{}
		for _, o := range other.objects {
			others[other.keyOf(o)] = o
		}
		for _, o := range u.objects {
			if same, ok := others[u.keyOf(o)]; !ok || !reflect.DeepEqual(same.Object, o.Object) {
				changed = append(changed, placed{o, u})
			}
		}
	}
	return changed
}
