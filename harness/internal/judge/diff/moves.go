package diff

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Move is a version or an image that changes. From is empty for one that is new, and To for one that goes.
type Move struct {
	Component string `json:"component"`
	From      string `json:"from"`
	To        string `json:"to"`
}

// Objects names those that a step adds, removes and changes, less hooks.
type Objects struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []string `json:"changed"`
	// Orphaned are no longer deployed, and stay in the cluster since nothing prunes them.
	Orphaned []string `json:"orphaned"`
}

func (c *change) versions() []Move {
	moves := []Move{}
	if c.before.kubernetes != c.after.kubernetes {
		moves = append(moves, Move{"kubernetes", c.before.kubernetes.String(), c.after.kubernetes.String()})
	}
	for _, name := range keysOf(c.before.releases, c.after.releases) {
		move := Move{name, versionOf(c.before.releases[name]), versionOf(c.after.releases[name])}
		if move.From != move.To {
			moves = append(moves, move)
		}
	}
	return moves
}

func versionOf(r *source.Release) string {
	if r == nil || r.Deployed != nil && r.Deployed.Gone {
		return ""
	}
	return cmp.Or(r.ChartVersion(), r.Version, "manifests")
}

// images pairs a component's old and new images by the last part of their names, which outlasts a move of registry.
func (c *change) images() []Move {
	moves := []Move{}
	before, after := c.before.images(), c.after.images()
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

// images gives them by component, with those of hooks other than tests.
func (s *stack) images() map[string][]string {
	all := map[string][]string{}
	for _, o := range s.objects {
		if o.definition != nil || o.origin == fromHook {
			continue
		}
		all[o.component] = append(all[o.component], source.Images([]object.Object{o.Object})...)
		// An operator's object often names the image of the pods that it asks for.
		if image := o.text("spec.image"); image != "" {
			all[o.component] = append(all[o.component], image)
		}
	}
	for name, r := range s.releases {
		hooks := slices.DeleteFunc(hooksOf(r), func(o object.Object) bool { return runsAt(o, release.HookTest) })
		all[name] = append(all[name], source.Images(hooks)...)
	}
	return all
}

func (c *change) objects() Objects {
	list := func(s *stack, test func(*placed) bool) []string {
		return append([]string{}, names(s.where(func(o *placed) bool { return o.origin != fromHook && test(o) }))...)
	}
	had, has := c.before.allOwned(), c.after.allOwned()
	return Objects{
		Orphaned: list(c.after, func(o *placed) bool { return had.Has(o.key) && !has.Has(o.key) && c.before.objects[o.key] == o }),
		Added:    list(c.after, func(o *placed) bool { return c.before.objects[o.key] == nil }),
		Removed:  list(c.before, func(o *placed) bool { return c.after.objects[o.key] == nil }),
		Changed: list(c.after, func(o *placed) bool {
			old := c.before.objects[o.key]
			return old != nil && old != o && !reflect.DeepEqual(old.Object.Object, o.Object.Object)
		}),
	}
}
