package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Origin is how an object came into the cluster.
type Origin int

// The origins.
const (
	FromManifests Origin = iota
	FromTemplates
	FromCRDsFolder
	FromHook
	FromApplyStep
)

// Object is a rendered object in its place in the cluster. Its content is never changed.
type Object struct {
	object.Object
	Key    object.Key
	Origin Origin
	// Component is empty for an apply step's object.
	Component string
	// HelmRelease is the "namespace/name" of the release that Helm has marked it with.
	HelmRelease string
	// SentTo is the Kubernetes that it was last applied to.
	SentTo kindspec.Version
	Method source.Method
}

// State is what a cluster holds of a plan's releases and objects after some step. The zero State is an empty cluster.
type State struct {
	Kubernetes kindspec.Version
	Releases   map[string]*source.Release
	Objects    map[object.Key]*Object
	// Definitions holds the CRD of each kind.
	Definitions map[schema.GroupKind]*Object
	// Owned holds the keys of each release's objects, less its hooks and its crds/.
	Owned map[string][]object.Key

	// helmMethods holds the method of each Helm release.
	helmMethods map[string]source.Method
	// owners counts the releases that have each object.
	owners map[object.Key]int
	// order holds the names of the releases, the last to have moved last.
	order  []string
	scopes object.Scopes
}

func (s *State) clone() *State {
	return &State{
		Kubernetes: s.Kubernetes, Releases: cloned(s.Releases), Objects: cloned(s.Objects), Definitions: cloned(s.Definitions),
		Owned: cloned(s.Owned), owners: cloned(s.owners), order: slices.Clone(s.order), scopes: cloned(s.scopes),
		helmMethods: cloned(s.helmMethods),
	}
}

// cloned is never nil.
func cloned[K comparable, V any](m map[K]V) map[K]V {
	copied := make(map[K]V, len(m))
	maps.Copy(copied, m)
	return copied
}

// Place gives one of a release's objects its namespace, its key and its owner.
func (s *State) Place(r *source.Release, rendered object.Object, from Origin) *Object {
	placed := s.scopes.Place(rendered, r.Namespace)
	o := &Object{Object: placed, Key: placed.Key(), Origin: from, Component: r.Name, SentTo: s.Kubernetes}
	switch {
	case r.Chart == nil:
		o.Method = r.Handling(rendered).Method
	case from != FromCRDsFolder:
		o.Method = s.helmMethods[r.Name]
	}
	if from == FromTemplates {
		o.HelmRelease = helmRelease(r)
	} else if old := s.Objects[o.Key]; old != nil {
		o.HelmRelease = old.HelmRelease
	}
	return o
}

// helmRelease is empty for manifests.
func helmRelease(r *source.Release) string {
	if r.Chart == nil {
		return ""
	}
	return r.Namespace + "/" + r.Chart.Release
}

func (s *State) put(o *Object) {
	s.Objects[o.Key] = o
	if kind, isCRD := o.Defines(); isCRD {
		s.Definitions[kind] = o
	}
}

// remove deletes an object, and gives those that it takes along.
func (s *State) remove(o *Object) (along []*Object) {
	delete(s.Objects, o.Key)
	if kind, isCRD := o.Defines(); isCRD {
		delete(s.Definitions, kind)
		along = s.Where(func(other *Object) bool { return other.Key.GroupKind() == kind })
	} else if o.Is("Namespace") {
		along = s.Where(func(other *Object) bool { return other.Key.Namespace == o.Key.Name })
	}
	for _, other := range along {
		delete(s.Objects, other.Key)
	}
	return along
}

// setRelease records a release with the keys of its objects. A nil release is no longer installed.
func (s *State) setRelease(name string, r *source.Release, keys []object.Key) {
	for _, key := range s.Owned[name] {
		s.owners[key]--
	}
	for _, key := range keys {
		s.owners[key]++
	}
	if s.Releases[name] != nil {
		s.order = slices.DeleteFunc(s.order, func(other string) bool { return other == name })
	}
	delete(s.Releases, name)
	delete(s.Owned, name)
	if r != nil {
		s.Releases[name], s.Owned[name], s.order = r, keys, append(s.order, name)
	}
}

// IsOwned reports whether any release has an object.
func (s *State) IsOwned(key object.Key) bool { return s.owners[key] > 0 }

// Installed gives the releases, the last to have moved last.
func (s *State) Installed() (releases []*source.Release) {
	for _, name := range s.order {
		releases = append(releases, s.Releases[name])
	}
	return releases
}

// Where gives the objects that pass a test, sorted.
func (s *State) Where(test func(*Object) bool) (found []*Object) {
	for _, o := range s.Objects {
		if test(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *Object) int { return a.Key.Compare(b.Key) })
	return found
}

// OfKind takes kinds as kubectl writes them: Secret, Deployment.apps.
func (s *State) OfKind(kinds ...string) []*Object {
	return s.Where(func(o *Object) bool { return slices.Contains(kinds, o.Key.GroupKind().String()) })
}
