package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// changes compares the cluster at a step's end with the cluster before it.
func (l *ledger) changes(step evidence.Step) result.Changes {
	before := l.run.Before(step.Index)
	if before == nil || step.Settled == nil {
		return result.Changes{}
	}
	then, now := l.revisions(before), l.revisions(step.Settled)
	added, changed, removed := sets.New[string](), sets.New[string](), sets.New[string]()
	for object, revision := range now {
		old, existed := then[object]
		switch {
		case !existed:
			added.Insert(object)
		case old != revision:
			changed.Insert(object)
		}
	}
	for object := range then {
		if _, exists := now[object]; !exists {
			removed.Insert(object)
		}
	}
	l.declaredChanges(l.inventoryOf(before), l.inventoryOf(step.Settled), added, removed)
	keys := editedKeys(l.inventoryOf(before), l.inventoryOf(step.Settled))
	for object, edited := range keys {
		changed.Insert(object)
		if slices.Equal(edited, []string{""}) {
			delete(keys, object)
		}
	}
	changes := result.Changes{
		Added: slices.Sorted(maps.Keys(added)), Changed: slices.Sorted(maps.Keys(changed)),
		Removed: slices.Sorted(maps.Keys(removed)), Images: l.imageChanges(before, step.Observations()),
	}
	changes.TakenAway, changes.Risks = l.takenAway(step.Settled), l.otherRisks(step.Index)
	if len(keys) > 0 {
		changes.Keys = keys
	}
	if step.Upgrade != nil && len(step.Upgrade.Changed) > 0 {
		changes.Objects = step.Upgrade.Changed
	}
	return changes
}

// editedKeys gives, for each object that both inventories have, the keys whose digests differ.
// An object that is no ConfigMap or Secret has one key, which is empty.
func editedKeys(before, now *inventory) map[string][]string {
	then, edited := before.digests(), map[string][]string{}
	for object, digests := range now.digests() {
		old, existed := then[object]
		for _, key := range sets.List(sets.KeySet(old).Union(sets.KeySet(digests))) {
			if existed && old[key] != digests[key] {
				edited[object] = append(edited[object], key)
			}
		}
	}
	return edited
}

func (x *inventory) digests() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, o := range x.Objects {
		if o.Declared != nil && o.Exists() && o.Kind != "Secret" {
			all[o.String()] = o.Declared.Digests
		}
	}
	for _, s := range x.Secrets {
		if all[s.String()] == nil {
			all[s.String()] = map[string]string{}
		}
		all[s.String()][s.Key] = s.Digest
	}
	return all
}

// takenAway also counts a permission as used if a call that needs it was denied, in whichever step.
func (l *ledger) takenAway(seen *evidence.Observation) []rbac.TakenAway {
	all, denials := slices.Clone(seen.TakenAway), l.run.Denials()
	for i, lost := range all {
		all[i].Used = lost.Used || slices.ContainsFunc(denials, func(d evidence.Denial) bool {
			return lost.Covers(d.Call, nil)
		})
	}
	return all
}

// revisions has the kinds of which an observation lists every object, each with a value that changes when it does.
func (l *ledger) revisions(o *evidence.Observation) map[string]string {
	all := map[string]string{}
	for _, w := range o.State.Workloads {
		if w.Parent.Name == "" { // a CronJob's runs come and go
			all[w.String()] = w.Revision
		}
	}
	for _, budget := range o.State.Budgets {
		all[budget.String()] = budget.Revision
	}
	kinds := strings.NewReplacer("validating/", "ValidatingWebhookConfiguration ", "mutating/", "MutatingWebhookConfiguration ")
	for name, revision := range o.State.Webhooks {
		all[kinds.Replace(name)] = revision
	}
	for _, crd := range l.inventoryOf(o).CRDs {
		all[crdRef(crd.Name).String()] = strings.Join(crd.Served, ",")
	}
	return all
}

// declaredChanges adds the scenario's objects of other kinds, which are listed only while it declares them.
func (l *ledger) declaredChanges(before, now *inventory, added, removed sets.Set[string]) {
	if !before.taken || !now.taken {
		return
	}
	for _, o := range now.Objects {
		// An apply step may name an object that the cluster had all along.
		if o.Exists() && o.Declared != nil && o.Declared.Component != "" && !before.objects[o.Key()].Exists() {
			added.Insert(o.String())
		}
	}
	deleted := sets.New[rbac.Call]()
	for _, d := range now.calls().Deletions {
		deleted.Insert(rbac.Call{Group: d.Group, Resource: d.Resource, Name: d.Name, Namespace: d.Namespace})
	}
	for _, o := range before.Objects {
		call := rbac.Call{Group: o.Group, Resource: o.Resource, Name: o.Name, Namespace: o.Namespace}
		if o.Kind == "Namespace" { // the audit log has one in itself
			call.Namespace = o.Name
		}
		if o.Exists() && deleted.Has(call) && !now.objects[o.Key()].Exists() {
			removed.Insert(o.String())
		}
	}
}

// imageChanges also reads the pods after the drain, since only that replaces those of an OnDelete workload.
func (l *ledger) imageChanges(before *evidence.Observation, after []*evidence.Observation) (changes []result.ImageChange) {
	then, last, seen := l.imagesByWorkload(before), l.imagesByWorkload(after[len(after)-1]), l.imagesByWorkload(after...)
	for _, workload := range sets.List(sets.KeySet(then).Union(sets.KeySet(seen))) {
		for _, change := range pairImages(then[workload], seen[workload].Difference(then[workload]), last[workload]) {
			i := slices.IndexFunc(changes, func(c result.ImageChange) bool { return c.From == change.From && c.To == change.To })
			if i < 0 {
				i, changes = len(changes), append(changes, change)
			}
			changes[i].Workloads = append(changes[i].Workloads, workload)
		}
	}
	return changes
}

func (l *ledger) imagesByWorkload(observations ...*evidence.Observation) map[string]sets.Set[string] {
	all := map[string]sets.Set[string]{}
	for _, o := range observations {
		for _, pod := range o.State.Pods {
			if pod.Live() && pod.Workload.Kind != "Job" {
				workload := l.local(cmp.Or(pod.Workload, pod.Ref()).String())
				all[workload] = all[workload].Union(sets.New(pod.Images...))
			}
		}
	}
	return all
}

// pairImages matches one workload's new images with its old ones. A stalled rollout leaves an old one running.
func pairImages(old, arrived, running sets.Set[string]) (changes []result.ImageChange) {
	gone := old.Difference(running)
	for _, image := range sets.List(arrived) {
		change := result.ImageChange{To: image}
		for _, candidate := range sets.List(old) {
			if repository(candidate) == repository(image) && (change.From == "" || gone.Has(candidate)) {
				change.From = candidate
			}
		}
		if change.From == "" && len(arrived) == 1 && len(gone) == 1 { // it moved to another repository
			change.From = sets.List(gone)[0]
		}
		gone.Delete(change.From)
		changes = append(changes, change)
	}
	for _, image := range sets.List(gone) {
		changes = append(changes, result.ImageChange{From: image})
	}
	return changes
}

// repository is an image's name without its tag and digest.
func repository(image string) string {
	name, _, _ := object.SplitImage(image)
	return name
}
