package diff

import (
	"cmp"
	"path"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Move is a version or an image that changes. From is empty for one that is new, and To for one that goes.
type Move struct {
	Component string `json:"component"`
	From      string `json:"from"`
	To        string `json:"to"`
}

// Objects names those that a step adds, removes and changes.
type Objects struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []string `json:"changed"`
	// Orphaned are no longer deployed, and stay in the cluster since nothing prunes them.
	Orphaned []string `json:"orphaned"`
	// Recreated are deleted, and then created again.
	Recreated []string `json:"recreated,omitempty"`
	// Hooks are those that an upgrade adds, changes or drops. The other lists have none.
	Hooks []string `json:"hooks,omitempty"`
}

func (c *change) versions() []Move {
	moves := []Move{}
	if c.before.Kubernetes != c.after.Kubernetes {
		moves = append(moves, Move{"kubernetes", c.before.Kubernetes.String(), c.after.Kubernetes.String()})
	}
	for _, name := range keysOf(c.before.Releases, c.after.Releases) {
		move := Move{name, versionOf(c.before.Releases[name]), versionOf(c.after.Releases[name])}
		if move.From != move.To {
			moves = append(moves, move)
		}
	}
	return moves
}

func versionOf(r *source.Release) string {
	if r == nil {
		return ""
	}
	return cmp.Or(r.ChartVersion(), r.Version, "manifests")
}

// images pairs a component's old and new images by the last part of their names, which outlasts a move of registry.
func (c *change) images() []Move {
	moves := []Move{}
	before, after := imagesOf(c.before), imagesOf(c.after)
	for _, component := range keysOf(before, after) {
		gone, come := onlyIn(before[component], after[component]), onlyIn(after[component], before[component])
		for _, name := range keysOf(gone, come) {
			for i := range max(len(gone[name]), len(come[name])) {
				moves = append(moves, Move{component, nthOrLast(gone[name], i), nthOrLast(come[name], i)})
			}
		}
	}
	return moves
}

func nthOrLast(list []string, n int) string {
	if len(list) == 0 {
		return ""
	}
	return list[min(n, len(list)-1)]
}

// onlyIn gives the images that the others lack, by their names' last part.
func onlyIn(images, others []string) map[string][]string {
	byName := map[string][]string{}
	for _, image := range slices.Compact(slices.Sorted(slices.Values(images))) {
		if !slices.Contains(others, image) {
			name, _, _ := strings.Cut(path.Base(image), "@")
			name, _, _ = strings.Cut(name, ":")
			byName[name] = append(byName[name], image)
		}
	}
	return byName
}

// imagesOf gives them by component, with those of hooks other than tests.
func imagesOf(s *plan.State) map[string][]string {
	all := map[string][]string{}
	for _, o := range s.Objects {
		if o.Is(object.CRDKind) || o.Origin == plan.FromHook {
			continue
		}
		all[o.Component] = append(all[o.Component], source.Images([]object.Object{o.Object})...)
		// An operator's object often names the image of the pods that it asks for.
		if image := o.Text("spec.image"); image != "" {
			all[o.Component] = append(all[o.Component], image)
		}
	}
	for name, r := range s.Releases {
		hooks := slices.DeleteFunc(r.Hooks(), func(o object.Object) bool { return source.RunsAt(o, release.HookTest) })
		all[name] = append(all[name], source.Images(hooks)...)
	}
	return all
}

func (c *change) objects() Objects {
	list := func(s *plan.State, test func(*plan.Object) bool) []string {
		return append([]string{}, names(s.Where(func(o *plan.Object) bool { return o.Origin != plan.FromHook && test(o) }))...)
	}
	var objects Objects
	deleted := map[object.Key]bool{}
	for _, planned := range c.stage.Changes {
		for _, key := range planned.Hooks {
			if !planned.IsTransient() {
				objects.Hooks = append(objects.Hooks, key.String())
			}
		}
	}
	for _, d := range c.deletions {
		deleted[d.Key] = deleted[d.Key] || !d.spared
	}
	objects.Added = list(c.after, func(o *plan.Object) bool { return c.before.Objects[o.Key] == nil })
	objects.Removed = list(c.before, func(o *plan.Object) bool { return c.after.Objects[o.Key] == nil })
	objects.Changed = append([]string{}, names(changedObjects(c.stage))...)
	objects.Orphaned = list(c.after, func(o *plan.Object) bool {
		return c.before.Objects[o.Key] == o && c.before.IsOwned(o.Key) && !c.after.IsOwned(o.Key)
	})
	objects.Recreated = names(c.after.Where(func(o *plan.Object) bool { return deleted[o.Key] && o.Origin != plan.FromHook }))
	return objects
}

// AppliedObjects stands for a component, of the objects that an apply step made.
const AppliedObjects = "apply"
