package gitops

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// choice is what is installed from some revisions of one tree. What one revision needs, all of them install.
type choice struct {
	*Session
	trees   []*tree
	skipped map[string]bool
	// seeds are installed for their own sake, and whole holds those and the units that they need.
	seeds, whole map[string]bool
	// taken holds, by unit, the keys of the objects that are installed without the rest of it.
	taken map[string]map[string]bool
	// undefined holds the kinds that nothing that may be installed defines.
	undefined map[schema.GroupKind]bool
	// dropped holds the keys of the objects that are left out for that reason.
	dropped map[string]bool
	// definers holds, by unit, the units that define its kinds. suppliers holds those that have objects for it.
	definers, suppliers map[string][]string
	// supplied holds each unit's namespaces that have been searched.
	supplied map[supply]bool
}

type supply struct {
	unit      *unit
	namespace string
}

func (s *Session) choose(ctx context.Context, trees []*tree, seeds, skipped map[string]bool) *choice {
	c := &choice{
		Session: s, trees: trees, seeds: seeds, skipped: skipped,
		whole: map[string]bool{}, taken: map[string]map[string]bool{}, undefined: map[schema.GroupKind]bool{},
		definers: map[string][]string{}, suppliers: map[string][]string{}, supplied: map[supply]bool{},
		dropped: map[string]bool{},
	}
	for _, t := range trees {
		for _, u := range t.units {
			if seeds[u.id] && !skipped[u.id] {
				c.add(ctx, u.id)
				c.addGoverned(ctx, t, u)
			}
		}
	}
	return c
}

// content gives nothing for a chart that is all that its tree has, so as not to render it twice.
func (c *choice) content(ctx context.Context, t *tree, u *unit) []object.Object {
	if u.isChart() && !slices.ContainsFunc(t.units, func(other *unit) bool { return other != u && !other.isEmpty() }) {
		return nil
	}
	return c.render(ctx, t, u).release.All()
}

func (c *choice) apis(ctx context.Context, t *tree, u *unit) []string {
	return (&source.Release{Objects: c.content(ctx, t, u)}).APIs()
}

// add installs a unit whole, with what it needs.
func (c *choice) add(ctx context.Context, id string) {
	if c.whole[id] || c.skipped[id] {
		return
	}
	c.whole[id] = true
	for _, t := range c.trees {
		u := t.byID[id]
		if u == nil {
			continue
		}
		var apis []string
		for _, needed := range t.needs(u) {
			c.add(ctx, needed.id)
			if !c.skipped[needed.id] {
				apis = append(apis, c.apis(ctx, t, needed)...)
			}
		}
		content := c.content(ctx, t, u)
		if u.rendered != nil && u.isChart() && (apis != nil || u.rendered.err != nil) {
			content = c.renderWith(ctx, t, u, apis)
		}
		if u.isChart() {
			c.supplyNamespace(ctx, t, u, u.namespace)
		}
		c.supply(ctx, t, u, content)
	}
}

// renderWith renders a chart again with the APIs of the units before it. A chart that refuses to render without an
// API mostly names its group, and then needs the unit that defines it.
func (c *choice) renderWith(ctx context.Context, t *tree, u *unit, apis []string) []object.Object {
	rendered := c.render(ctx, t, u, apis...)
	if rendered.err == nil || !apiVersion.MatchString(rendered.err.Error()) {
		return rendered.release.All()
	}
	for _, match := range apiVersion.FindAllStringSubmatch(rendered.err.Error(), -1) {
		if definer := c.findDefiner(ctx, t, u, schema.GroupKind{Group: match[1]}); definer != nil {
			apis = append(apis, c.apis(ctx, t, definer)...)
		}
	}
	return c.render(ctx, t, u, apis...).release.All()
}

// take installs one object of a unit, with what it needs.
func (c *choice) take(ctx context.Context, u *unit, key string) {
	if c.whole[u.id] || c.taken[u.id][key] {
		return
	}
	if c.taken[u.id] == nil {
		c.taken[u.id] = map[string]bool{}
	}
	c.taken[u.id][key] = true
	for _, t := range c.trees {
		if same := t.byID[u.id]; same != nil {
			c.supply(ctx, t, same, slices.DeleteFunc(slices.Clone(same.objects), func(o object.Object) bool { return same.keyOf(o) != key }))
		}
	}
}

// eachObject visits the written objects of the units beside u that may be installed.
func (c *choice) eachObject(t *tree, u *unit, visit func(*unit, object.Object)) {
	for _, other := range t.units {
		if c.skipped[other.id] || other.isChart() || other.id == fluxID || other.cluster != u.cluster {
			continue
		}
		for _, o := range other.objects {
			visit(other, o)
		}
	}
}

// addGoverned installs the repository's own objects of the kinds that a unit defines or admits.
func (c *choice) addGoverned(ctx context.Context, t *tree, u *unit) {
	g := governedBy(c.content(ctx, t, u))
	if len(g.kinds)+len(g.rules) == 0 {
		return
	}
	c.eachObject(t, u, func(other *unit, o object.Object) {
		if g.has(o) {
			c.take(ctx, other, other.keyOf(o))
		}
	})
	// A local chart with no workload is a way to write such objects.
	for _, other := range t.units {
		if other == u || other.cluster != u.cluster || !other.isChart() || !isLocal(other.charts()[0]) {
			continue
		}
		if content := c.content(ctx, t, other); slices.ContainsFunc(content, g.has) && !slices.ContainsFunc(content, isWorkload) {
			c.add(ctx, other.id)
		}
	}
}

// supply installs what some of a unit's objects need: their kinds, their namespaces, and what they name.
func (c *choice) supply(ctx context.Context, t *tree, u *unit, objects []object.Object) {
	defined := governed{kinds: kindsDefinedBy(objects)}
	named := map[string]bool{}
	for _, o := range objects {
		if kind := o.GroupVersionKind().GroupKind(); object.IsCustom(o) && !defined.defines(kind) {
			defined.kinds[kind] = true
			c.undefined[kind] = c.findDefiner(ctx, t, u, kind) == nil && !t.servesItself(kind)
		}
		if isWorkload(o) {
			c.supplyNamespace(ctx, t, u, u.namespaceOf(o))
		}
		named[u.namespaceOf(o)] = true
		if o.GetKind() != "CustomResourceDefinition" {
			body := o.Copy()
			unstructured.RemoveNestedField(body.Object, "metadata", "name")
			eachString(body.Object, "", func(field, text string) {
				if isReference(field) {
					named[u.namespaceOf(o)+"/"+text], named[text] = true, true
				}
			})
		}
	}
	c.eachObject(t, u, func(other *unit, o object.Object) {
		name := o.GetName()
		if namespace := other.namespaceOf(o); namespace != "" {
			name = namespace + "/" + name
		}
		if named[name] && !isWorkload(o) && o.GroupVersionKind().Group != admissionGroup {
			c.takeFor(ctx, u, other, o)
		}
	})
}

// servesItself reports whether the scenario's settings stand in for a kind's controller.
func (t *tree) servesItself(kind schema.GroupKind) bool {
	return t.Certificates == scenario.SelfSigned && kind.Group == "cert-manager.io"
}

// isReference reports whether a field may hold the name of another object.
func isReference(field string) bool {
	return field == "name" || strings.HasSuffix(field, "Name") || strings.HasSuffix(field, "issuer")
}

func (c *choice) takeFor(ctx context.Context, u, other *unit, o object.Object) {
	if other != u {
		c.suppliers[u.id] = append(c.suppliers[u.id], other.id)
	}
	c.take(ctx, other, other.keyOf(o))
}

var settingKinds = []string{
	"ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "NetworkPolicy", "ResourceQuota", "LimitRange",
	"PodDisruptionBudget",
}

// supplyNamespace installs what pods in a namespace may rely on, and all that is declared there beside the unit.
func (c *choice) supplyNamespace(ctx context.Context, t *tree, u *unit, namespace string) {
	namespace = cmp.Or(namespace, "default")
	if c.supplied[supply{u, namespace}] {
		return
	}
	c.supplied[supply{u, namespace}] = true
	c.eachObject(t, u, func(other *unit, o object.Object) {
		isBeside := other == u || other == u.parent || other.isPart() && (other.parent == u.parent || other.parent == u)
		isInside := other.namespaceOf(o) == namespace && (isBeside || slices.Contains(settingKinds, o.GetKind()) && !object.IsCustom(o))
		if isInside || o.GetKind() == "Namespace" && o.GetName() == namespace || slices.Contains(subjectNamespaces(o), namespace) {
			c.takeFor(ctx, u, other, o)
		}
	})
}

// findDefiner installs the unit that defines a kind, or any kind of a group. Charts are rendered until one does.
func (c *choice) findDefiner(ctx context.Context, t *tree, u *unit, kind schema.GroupKind) *unit {
	likelihood := func(other *unit) int {
		switch {
		case c.whole[other.id] || other == u:
			return 0
		case !other.isChart():
			return 1
		case strings.Contains(kind.Group, other.name) || strings.Contains(other.chart, strings.Split(kind.Group, ".")[0]):
			return 2
		}
		return 3
	}
	for _, other := range slices.SortedStableFunc(slices.Values(t.units), func(a, b *unit) int { return likelihood(a) - likelihood(b) }) {
		if c.skipped[other.id] || other.cluster != u.cluster {
			continue
		}
		for defined := range kindsDefinedBy(c.content(ctx, t, other)) {
			if defined.Group == kind.Group && (defined.Kind == kind.Kind || defined.Kind == "" || kind.Kind == "") {
				c.definers[u.id] = append(c.definers[u.id], other.id)
				c.add(ctx, other.id)
				return other
			}
		}
	}
	return nil
}

// objectsOf gives those of a unit's objects that are installed.
func (c *choice) objectsOf(u *unit) []object.Object {
	return slices.DeleteFunc(slices.Clone(u.objects), func(o object.Object) bool {
		key := u.keyOf(o)
		return c.dropped[key] || !c.whole[u.id] && !c.taken[u.id][key]
	})
}

var apiVersion = regexp.MustCompile(`\b((?:[a-z0-9-]+\.)+[a-z]+)/v\d+((alpha|beta)\d+)?\b`)
