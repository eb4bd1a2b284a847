package gitops

import (
	"iter"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Version is a gitops component in one step of a scenario.
type Version struct {
	// Component is its name in the scenario.
	Component string
	// Releases are those to install, in order. One that is still declared and has no objects left is among them,
	// since its tool may prune.
	Releases []*source.Deployed

	tree *tree
	// units is by the names of the releases.
	units map[string]*unit
}

func (s *revisions) version(t *tree) *Version {
	v := &Version{Component: s.name, tree: t, units: map[string]*unit{}}
	var last *source.Deployed
	for _, u := range s.orders[t].units {
		installedElsewhere := slices.ContainsFunc(s.trees, func(other *tree) bool { return s.installs(other.byID[u.id]) })
		if !s.installs(u) && (!installedElsewhere || u.isChart() || t.isUnread(u.id)) {
			continue
		}
		chosen := s.objectsOf(u)
		d := t.deployed(u, s.names[u.id], objectsIn(chosen))
		d.Digest, d.Alongside = t.digestOf(u, chosen), !s.orders[t].awaited[u]
		v.Releases, v.units[d.Name] = append(v.Releases, d), u
		if s.installs(u) {
			last = d
		}
	}
	if last != nil {
		last.Ready = t.Ready // what it waits for may come from any release
	}
	return v
}

func objectsIn(list []*owned) (objects []object.Object) {
	for _, o := range list {
		objects = append(objects, o.Object)
	}
	return objects
}

// Deletes reports whether the tool deletes what a release of an older version installed. It does so when it deletes
// the release's declaration, even if something else then declares the same again.
func (v *Version) Deletes(name string, older *Version) bool { return v.tree.deletes(older.units[name]) }

func (t *tree) deletes(u *unit) bool {
	if u.parent == nil || u.kept || !u.cascades || t.isUnread(u.parent.id) {
		return false
	}
	if t.deletes(u.parent) {
		return true
	}
	parent := t.byID[u.parent.id]
	return t.byID[u.id] == nil && !t.isUnread(u.id) && parent != nil && parent.deployed.Fault == nil && parent.prunes
}

// isUnread reports whether the tree declares a unit whose content is not known.
func (t *tree) isUnread(id string) bool {
	return slices.ContainsFunc(t.unread, func(u unread) bool { return u.id == id && u.field == "" })
}

// Written gives every written object of the tree, installed or not, with the namespace of its release.
func (v *Version) Written() iter.Seq2[object.Object, string] {
	return func(yield func(object.Object, string) bool) {
		for _, u := range v.tree.units {
			for _, o := range u.objects {
				if !yield(o, u.namespace) {
					return
				}
			}
		}
	}
}
