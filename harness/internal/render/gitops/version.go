package gitops

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Version is a gitops component in one step of a scenario.
type Version struct {
	// Component is its name in the scenario.
	Component string
	// Releases are those to install, in order. One that is still declared and has no objects left is among them,
	// since its tool may prune.
	Releases []*source.Deployed
	// Objections are those that the version before it did not have.
	Objections []Objection

	tree *tree
	// releases is by the names of the releases.
	releases map[string]*release
}

func (s *revisions) version(t *tree) *Version {
	v := &Version{Component: s.name, tree: t, releases: map[string]*release{}}
	if i := slices.Index(s.trees, t); i > 0 {
		v.Objections = s.newObjections(s.trees[i-1], t)
	}
	var last *source.Deployed
	for _, rel := range s.orders[t].releases {
		installedElsewhere := slices.ContainsFunc(s.trees, func(other *tree) bool { return s.installs(other.byID[rel.id]) })
		if !s.installs(rel) && (!installedElsewhere || rel.isChart() || t.isUnread(rel.id)) {
			continue
		}
		chosen := s.objectsOf(rel)
		d := t.deployed(rel, s.names[rel.id], objectsIn(chosen))
		if kinds := s.kindsOf(rel); len(kinds) > 0 {
			d = &source.Deployed{Component: scenario.Component{Pos: d.Pos, Name: d.Name, Settings: d.Settings}, Objects: kinds}
		}
		d.Digest, d.Alongside = t.digestOf(rel, chosen), !s.orders[t].awaited[rel]
		v.Releases, v.releases[d.Name] = append(v.Releases, d), rel
		if s.installs(rel) {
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
func (v *Version) Deletes(name string, older *Version) bool {
	return v.tree.deletes(older.releases[name])
}

func (t *tree) deletes(rel *release) bool {
	if rel.parent == nil || rel.kept || !rel.cascades || t.isUnread(rel.parent.id) {
		return false
	}
	if t.deletes(rel.parent) {
		return true
	}
	parent := t.byID[rel.parent.id]
	return t.byID[rel.id] == nil && !t.isUnread(rel.id) && parent != nil && parent.deployed.Fault == nil && parent.prunes
}

// isUnread reports whether the tree declares a release whose content is not known.
func (t *tree) isUnread(id string) bool {
	return slices.ContainsFunc(t.unread, func(u unread) bool { return u.id == id && u.field == "" })
}
