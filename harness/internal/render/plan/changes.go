package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Action is what a step does to one release.
type Action string

// The actions. A rollback is one of these too.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Reinstall Action = "reinstall"
	Remove    Action = "remove"
	// Edit is that of an apply or a delete step, whose objects belong to no release.
	Edit Action = "edit"
)

// Change is what a step does to one release, object by object.
type Change struct {
	Action Action
	Name   string
	// Old is nil for an install, and New for a removal.
	Old, New *source.Release
	// Removal comes first, for a Reinstall.
	Removal *Change
	// Helm holds the flags of Helm's command, for a chart.
	Helm    helm.Options
	Objects []ObjectChange
	// Requested is true if the change asks for the removal of the release, and so of its objects.
	Requested bool
	// Hooks are those that are not as the old release had them.
	Hooks []object.Key
	// Differs is false if the change would leave the cluster as it is.
	Differs bool
}

// Verb is what a change does to one object.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	// Resend applies an object that is the same as before.
	Resend Verb = "resend"
	Delete Verb = "delete"
	// Orphan leaves in the cluster an object that no release has any longer.
	Orphan Verb = "orphan"
)

// ObjectChange is what happens to one object. Old is nil for Create, and New for Delete and Orphan.
type ObjectChange struct {
	Verb     Verb
	Old, New *Object
	// Along holds the objects that go with a deleted namespace or CRD.
	Along []*Object
	// Remade is true if a tool deletes the object with its release, and the same step creates it again.
	Remade bool
}

// IsTransient reports whether the release is a check, which leaves nothing in the cluster.
func (c *Change) IsTransient() bool { return c.Action != Edit && cmp.Or(c.New, c.Old).Transient }

// ChangesHelm reports whether another version of Helm, or another method, takes a release over.
func (c *Change) ChangesHelm() bool {
	if c.Action != Upgrade || c.New.Chart == nil {
		return false
	}
	changesMethod := func(o ObjectChange) bool { return o.Verb == Update && o.Old.Method != o.New.Method }
	isAskedFor := c.New.Deployed == nil // Flux upgrades nothing for a new method alone
	return isAskedFor && (c.Old.Chart.Helm != c.New.Chart.Helm || slices.ContainsFunc(c.Objects, changesMethod))
}

// Prunes gives the objects that are to be deleted because the release no longer has them.
func (c *Change) Prunes() (objects []object.Object) {
	for _, change := range c.Objects {
		if change.Verb == Delete && change.Old.Origin != FromHook {
			objects = append(objects, change.Old.Object)
		}
	}
	return objects
}

// NoChange reports whether the plan compares two revisions that install the same. It then needs no cluster.
func (p *Plan) NoChange() bool {
	differs := func(stage Stage) bool { return stage.Upgrade != nil && stage.Differs() }
	return p.Compares && p.Unreachable == nil && p.Reading.Refusal() == nil && !slices.ContainsFunc(p.Stages, differs)
}

// Differs reports whether any of the stage's changes could change the cluster.
func (s Stage) Differs() bool {
	return slices.ContainsFunc(s.Changes, func(c *Change) bool { return c.Differs })
}

// compare sets Hooks and Differs, once the change has its objects.
func (c *Change) compare(s *State) {
	old, next := cmp.Or(c.Old, &source.Release{Complete: true}), cmp.Or(c.New, &source.Release{Complete: true})
	changesObject := slices.ContainsFunc(c.Objects, func(o ObjectChange) bool {
		return o.Verb != Resend && o.Verb != Orphan && cmp.Or(o.New, o.Old).Origin != FromHook
	})
	isHelmUpgrade := c.Action == Upgrade && next.Chart != nil
	switch {
	case !old.Complete || !next.Complete, c.Action == Reinstall, c.ChangesHelm():
		c.Differs = true
	case isHelmUpgrade && next.SameInputs(old):
		return // whatever it draws at random
	case isHelmUpgrade:
		// A rendering with no cluster proves little of a chart that looks things up.
		c.Differs = changesObject || next.Chart.LooksUp || s.differing(old, next, crdsOf) != nil
	default:
		c.Differs = changesObject || old.Chart != nil || next.Chart != nil
	}
	if c.New != nil {
		c.Hooks = s.differing(old, next, (*source.Release).Hooks)
		c.Differs = c.Differs || c.Hooks != nil
	}
}

func crdsOf(r *source.Release) []object.Object {
	return slices.Concat(r.Chart.SkippedCRDs, r.Chart.CRDs)
}

// differing gives the keys of those of two releases' objects that only one has, or that are not the same in both.
func (s *State) differing(old, next *source.Release, objectsOf func(*source.Release) []object.Object) (keys []object.Key) {
	contents := func(r *source.Release) map[object.Key][]map[string]any {
		byKey := map[object.Key][]map[string]any{}
		for _, o := range objectsOf(r) {
			o = s.scopes.Place(o, r.Namespace)
			byKey[o.Key()] = append(byKey[o.Key()], o.Content())
		}
		return byKey
	}
	was, now := contents(old), contents(next)
	keys = slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	keys = slices.DeleteFunc(keys, func(key object.Key) bool { return reflect.DeepEqual(was[key], now[key]) })
	if len(keys) == 0 {
		return nil
	}
	slices.SortFunc(keys, object.Key.Compare)
	return slices.Compact(keys)
}
