package diff

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// stack is what a cluster would hold of a plan's objects at one time.
type stack struct {
	kubernetes  kindspec.Version
	releases    map[string]*source.Release
	objects     map[evidence.Key]*placed
	definitions map[schema.GroupKind]*definition
	// owned holds the keys of each component's objects, less its hooks and its crds/.
	owned map[string][]evidence.Key
}

func newStack(kubernetes kindspec.Version) *stack {
	return &stack{
		kubernetes: kubernetes, releases: map[string]*source.Release{}, objects: map[evidence.Key]*placed{},
		definitions: map[schema.GroupKind]*definition{}, owned: map[string][]evidence.Key{},
	}
}

func (s *stack) clone() *stack {
	return &stack{s.kubernetes, maps.Clone(s.releases), maps.Clone(s.objects), maps.Clone(s.definitions), maps.Clone(s.owned)}
}

func (s *stack) put(o *placed) {
	s.objects[o.key] = o
	if o.definition != nil {
		s.definitions[o.definition.defines] = o.definition
	}
}

// remove deletes an object, and gives those that it takes along.
func (s *stack) remove(o *placed) (along []*placed) {
	delete(s.objects, o.key)
	switch {
	case o.definition != nil:
		delete(s.definitions, o.definition.defines)
		along = s.where(func(other *placed) bool { return other.groupKind() == o.definition.defines })
	case o.is("Namespace"):
		along = s.where(func(other *placed) bool { return other.key.Namespace == o.key.Name })
	}
	for _, other := range along {
		delete(s.objects, other.key)
	}
	return along
}

func (s *stack) allOwned() sets.Set[evidence.Key] {
	all := sets.New[evidence.Key]()
	for _, keys := range s.owned {
		all.Insert(keys...)
	}
	return all
}

// where gives the objects that pass a test, sorted.
func (s *stack) where(test func(*placed) bool) (found []*placed) {
	for _, o := range s.objects {
		if test(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, compareObjects)
	return found
}

func (s *stack) ofKind(kinds ...string) []*placed {
	return s.where(func(o *placed) bool { return o.is(kinds...) })
}

// rbac includes all of each chart's hooks, whenever they run.
func (s *stack) rbac() (all []rbac.Object) {
	for _, name := range slices.Sorted(maps.Keys(s.releases)) {
		all = append(all, source.RBAC(hooksOf(s.releases[name]), s.releases[name].Namespace)...)
	}
	for _, o := range s.where(func(o *placed) bool { return o.origin != fromHook }) {
		all = append(all, source.RBAC([]object.Object{o.Object}, o.key.Namespace)...)
	}
	return all
}
