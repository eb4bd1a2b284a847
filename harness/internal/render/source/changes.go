package source

import (
	"cmp"
	"path"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"

	"helm.sh/helm/v3/pkg/chart/loader"
)

// Applied holds the objects of the releases that Helm does not install. One of those may move to another such release.
type Applied map[string]object.Object

// NewApplied takes the releases that are installed.
func NewApplied(releases []*Release) Applied {
	applied := Applied{}
	for _, rel := range releases {
		if rel.Chart == nil {
			applied.add(rel, rel.Objects)
		}
	}
	return applied
}

func (a Applied) add(rel *Release, objects []object.Object) {
	for _, o := range objects {
		a[rel.keyOf(o)] = o
	}
}

func (rel *Release) keyOf(o object.Object) string {
	return o.Key().Group + o.String() + " in " + cmp.Or(o.GetNamespace(), rel.Namespace)
}

// Changes reports whether an upgrade from old to this release could change a cluster. old is nil if it is new.
func (rel *Release) Changes(old *Release, applied Applied) bool {
	if old == nil {
		old = &Release{Namespace: rel.Namespace, Complete: true}
	}
	if !old.Complete || !rel.Complete || old.Namespace != rel.Namespace || (old.Chart == nil) != (rel.Chart == nil) {
		return true
	}
	if rel.Chart != nil {
		sameChart := rel.Chart.sameFiles(old.Chart) && rel.Chart.SameValues(old.Chart)
		switch {
		case rel.Chart.Release != old.Chart.Release:
			return true
		case sameChart && reflect.DeepEqual(rel.Edits.postRenderers, old.Edits.postRenderers) && rel.Edits.same(old.Edits):
			return false // whatever it draws at random
		case !sameChart && rel.Chart.looksUp: // a rendering with no cluster proves little
			return true
		}
		applied = Applied{}
		applied.add(old, old.withSkippedCRDs())
	}
	has := Applied{}
	has.add(rel, rel.withSkippedCRDs())
	for key, o := range has {
		if was, ok := applied[key]; !ok || !reflect.DeepEqual(was.Object, o.Object) {
			return true
		}
	}
	return slices.ContainsFunc(old.withSkippedCRDs(), func(o object.Object) bool {
		_, stays := has[old.keyOf(o)]
		return !stays && rel.Prunes(o)
	})
}

func (e Edits) same(other Edits) bool {
	return reflect.DeepEqual(e.patches, other.patches) && reflect.DeepEqual(e.images, other.images) &&
		reflect.DeepEqual(e.overlay, other.overlay)
}

func (rel *Release) withSkippedCRDs() []object.Object {
	if rel.Chart == nil {
		return rel.Objects
	}
	return object.Overlay(rel.Chart.SkippedCRDs, rel.All())
}

// IsProse reports whether a file is for people, and deploys nothing.
func IsProse(file string) bool {
	return slices.Contains([]string{"README.md", "CHANGELOG.md", "LICENSE"}, path.Base(file))
}

func (c *Chart) sameFiles(other *Chart) bool {
	contents := func(files []*loader.BufferedFile) map[string][]byte {
		byName := map[string][]byte{}
		for _, f := range files {
			if !IsProse(f.Name) {
				byName[f.Name] = f.Data
			}
		}
		return byName
	}
	return reflect.DeepEqual(contents(c.files), contents(other.files))
}
