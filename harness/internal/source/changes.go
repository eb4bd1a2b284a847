package source

import (
	"path"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chart/loader"
)

// Changes reports whether an upgrade from old to this release could change a cluster.
func (rel *Release) Changes(old *Release) bool {
	if old == nil || !old.Complete || !rel.Complete || old.Namespace != rel.Namespace || (old.Chart == nil) != (rel.Chart == nil) {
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
	}
	before := map[string]Object{}
	for _, o := range old.withSkippedCRDs() {
		before[o.Key()] = o
	}
	for _, o := range rel.withSkippedCRDs() {
		if was, ok := before[o.Key()]; !ok || !reflect.DeepEqual(was.Object, o.Object) {
			return true
		}
		delete(before, o.Key())
	}
	for _, o := range before {
		if rel.Prunes(o) {
			return true
		}
	}
	return false
}

func (e Edits) same(other Edits) bool {
	return reflect.DeepEqual(e.patches, other.patches) && reflect.DeepEqual(e.images, other.images) &&
		reflect.DeepEqual(e.overlay, other.overlay)
}

func (rel *Release) withSkippedCRDs() []Object {
	if rel.Chart == nil {
		return rel.Objects
	}
	return Overlay(rel.Chart.SkippedCRDs, rel.All())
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
