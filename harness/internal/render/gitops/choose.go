package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// choice is what is installed from some revisions of one tree. What one revision needs, all of them install.
// Its maps are by the ids of releases, unless they say otherwise.
type choice struct {
	scopes  object.Scopes
	skipped map[string]bool
	// selected are installed for their own sake, and installedFully holds those and the releases that they need.
	selected, installedFully map[string]bool
	// required have changed, or were asked for. Any other that cannot be read is left out, and is in unreadable.
	required   map[string]bool
	unreadable map[string]error
	// installedObjects holds the objects that are installed without the rest of their release.
	installedObjects map[string]map[object.Key]bool
	// undefined holds the kinds that nothing that may be installed defines.
	undefined map[schema.GroupKind]bool
	// kindsOnly holds the releases that give their CRDs and classes, if they are not installed fully.
	kindsOnly map[string]bool
	// awaited holds the releases that an installed one waits for.
	awaited map[*release]bool
	// definers holds the releases that define a release's kinds. suppliers holds those that have objects for it.
	definers, suppliers map[string]map[string]bool
	// definerOf and suppliersOf hold the answer of each search.
	definerOf   map[kindInTree]*release
	suppliersOf map[namespaceInTree][]string
}

type kindInTree struct {
	tree    *tree
	cluster string
	kind    schema.GroupKind
}

type namespaceInTree struct {
	tree               *tree
	cluster, namespace string
	// of is set for all of one release's objects there, and is nil for the settings of every release.
	of *release
}

func (s *revisions) choose(ctx context.Context) {
	s.installedFully, s.unreadable = map[string]bool{}, map[string]error{}
	s.installedObjects = map[string]map[object.Key]bool{}
	s.kindsOnly, s.awaited = map[string]bool{}, map[*release]bool{}
	s.definers, s.suppliers = map[string]map[string]bool{}, map[string]map[string]bool{}
	s.undefined, s.definerOf = map[schema.GroupKind]bool{}, map[kindInTree]*release{}
	s.suppliersOf = map[namespaceInTree][]string{}
	for _, t := range s.trees {
		for _, rel := range t.releases {
			if s.selected[rel.id] && !s.skipped[rel.id] {
				s.install(ctx, rel.id)
				s.installGoverned(ctx, t, rel)
			}
		}
	}
	s.installWhatMustRun(ctx)
}

// content gives nothing for a chart that is all that its tree has, so as not to render it twice.
func (s *revisions) content(ctx context.Context, t *tree, rel *release) *rendering {
	if rel.isChart() && !slices.ContainsFunc(t.releases, func(other *release) bool { return other != rel && !other.isEmpty() }) {
		return newRendering(&source.Release{}, nil)
	}
	for _, other := range s.trees {
		same := other.byID[rel.id]
		if rel.rendered == nil && rel.isChart() && !s.changed[rel.id] && same != nil && other.kubernetes == t.kubernetes {
			rel.rendered = same.rendered
		}
	}
	return s.render(ctx, t, rel)
}

// install installs a release whole, with what it needs.
func (s *revisions) install(ctx context.Context, id string) {
	if s.installedFully[id] || s.skipped[id] || s.unreadable[id] != nil {
		return
	}
	s.installedFully[id] = true
	for _, t := range s.trees {
		rel := t.byID[id]
		if rel == nil {
			continue
		}
		var apis []string
		for _, needed := range t.needs(rel) {
			if rel.isChart() && !s.skipped[needed.id] {
				apis = append(apis, s.content(ctx, t, needed).apis...)
			}
		}
		content := s.content(ctx, t, rel)
		if rel.rendered != nil && rel.isChart() && (apis != nil || content.err != nil) {
			content = s.renderWith(ctx, t, rel, apis)
		}
		// Its flaw is on both sides, and must not stop a change to something else.
		_, isUnreachable := errors.AsType[source.UnreachableError](content.err)
		if content.err != nil && len(content.objects) == 0 && !s.required[id] && !isUnreachable {
			s.installedFully[id], s.unreadable[id] = false, content.err
			return
		}
		for _, awaited := range t.awaitedAbove(rel) {
			s.installAwaited(ctx, t, awaited)
		}
		if rel.isChart() {
			s.installNamespace(ctx, t, rel, rel.namespace)
		}
		s.installNeeds(ctx, t, rel, content.objects)
	}
}

var apiVersion = regexp.MustCompile(`\b((?:[a-z0-9-]+\.)+[a-z]+)/v\d+((alpha|beta)\d+)?\b`)

// renderWith renders a chart again with the APIs of the releases before it. A chart that refuses to render without an
// API mostly names its group, and then needs the release that defines it.
func (s *revisions) renderWith(ctx context.Context, t *tree, rel *release, apis []string) *rendering {
	rendered := s.render(ctx, t, rel, apis...)
	if rendered.err == nil {
		return rendered
	}
	for _, match := range apiVersion.FindAllStringSubmatch(rendered.err.Error(), -1) {
		if definer := s.installDefiner(ctx, t, rel, schema.GroupKind{Group: match[1]}); definer != nil {
			apis = append(apis, s.content(ctx, t, definer).apis...)
			rendered = s.render(ctx, t, rel, apis...)
		}
	}
	return rendered
}

// installObject installs one object of a release, with what it needs.
func (s *revisions) installObject(ctx context.Context, o *owned) {
	id := o.release.id
	if s.installedFully[id] || s.installedObjects[id][o.key] {
		return
	}
	addTo(s.installedObjects, id, o.key)
	for _, t := range s.trees {
		if same := cmp.Or(t.byID[id], &release{}).byKey[o.key]; same != nil {
			s.installNeeds(ctx, t, same.release, []object.Object{same.Object})
		}
	}
}

func addTo[T comparable](sets map[string]map[T]bool, id string, member T) {
	if sets[id] == nil {
		sets[id] = map[T]bool{}
	}
	sets[id][member] = true
}

// maySupply reports whether a written object may be installed for the sake of a release.
func (c *choice) maySupply(o *owned, rel *release) bool {
	return !c.skipped[o.release.id] && !o.release.isChart() && o.release.id != fluxID && o.release.cluster == rel.cluster
}

// installGoverned installs the repository's own objects of the kinds that a release defines or admits.
func (s *revisions) installGoverned(ctx context.Context, t *tree, rel *release) {
	g := governedBy(s.content(ctx, t, rel).objects)
	if len(g.kinds)+len(g.rules) == 0 {
		return
	}
	for _, other := range t.releases {
		for _, o := range other.owned {
			if s.maySupply(o, rel) && g.has(o.Object) {
				s.installObject(ctx, o)
			}
		}
		// A local chart with no workload is a way to write such objects.
		if other == rel || other.cluster != rel.cluster || !other.isChart() || !isLocal(other.charts()[0]) {
			continue
		}
		content := s.content(ctx, t, other).objects
		if slices.ContainsFunc(content, g.has) && !slices.ContainsFunc(content, object.IsWorkload) {
			s.install(ctx, other.id)
		}
	}
}

// installNeeds installs what some of a release's objects need: their kinds, their namespaces, and what they name.
func (s *revisions) installNeeds(ctx context.Context, t *tree, rel *release, objects []object.Object) {
	defined := governed{kinds: kindsDefinedBy(objects)}
	named := map[string]bool{}
	for _, o := range objects {
		if kind := o.GroupVersionKind().GroupKind(); object.IsCustom(o) && !defined.defines(kind) {
			defined.kinds[kind] = true
			s.undefined[kind] = s.installDefiner(ctx, t, rel, kind) == nil && !t.servesItself(kind)
		}
		namespace := s.scopes.Place(o, rel.namespace).GetNamespace()
		if object.IsWorkload(o) {
			s.installNamespace(ctx, t, rel, namespace)
		}
		named[namespace] = true
		if !o.Is(object.CRDKind) {
			for _, name := range namesIn(o) {
				named[namespace+"/"+name], named[name] = true, true
			}
		}
	}
	for _, name := range sortedKeys(named) {
		for _, o := range t.byName[name] {
			if s.maySupply(o, rel) && !object.IsWorkload(o.Object) && o.key.Group != admissionGroup {
				addTo(s.suppliers, rel.id, o.release.id)
				s.installObject(ctx, o)
			}
		}
	}
}

// namesIn gives the texts in an object that may be the names of others.
func namesIn(o object.Object) (names []string) {
	body := maps.Clone(o.Content())
	metadata, _ := body["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "name")
	body["metadata"] = metadata
	eachString(body, "", func(field, text string) {
		if field == "name" || strings.HasSuffix(field, "Name") || strings.HasSuffix(field, "issuer") {
			names = append(names, text)
		}
	})
	return names
}

// servesItself reports whether the scenario's settings stand in for a kind's controller.
func (t *tree) servesItself(kind schema.GroupKind) bool {
	return t.Certificates == scenario.SelfSigned && kind.Group == "cert-manager.io"
}

var settingKinds = []string{
	"ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "NetworkPolicy", "ResourceQuota", "LimitRange",
	"PodDisruptionBudget", "Namespace", "ClusterRoleBinding",
}

// installNamespace installs what pods in a namespace may rely on, and all that is declared there beside the release.
func (s *revisions) installNamespace(ctx context.Context, t *tree, rel *release, namespace string) {
	beside := []*release{nil, rel, rel.split}
	if rel.parent != nil {
		beside = append(beside, rel.parent, rel.parent.split)
	}
	for _, of := range beside {
		search := namespaceInTree{t, rel.cluster, cmp.Or(namespace, "default"), of}
		if _, done := s.suppliersOf[search]; !done {
			s.suppliersOf[search] = nil // its objects lead here again
			s.suppliersOf[search] = s.installIn(ctx, search, rel)
		}
		for _, id := range s.suppliersOf[search] {
			addTo(s.suppliers, rel.id, id)
		}
	}
}

// installIn gives the ids of the releases that should come first.
func (s *revisions) installIn(ctx context.Context, search namespaceInTree, rel *release) (ids []string) {
	isWanted := func(o *owned) bool { return slices.Contains(settingKinds, o.key.Kind) && !object.IsCustom(o.Object) }
	candidates := search.tree.byNamespace[search.namespace]
	if search.of != nil {
		candidates, isWanted = search.of.owned, func(o *owned) bool { return o.key.Namespace == search.namespace }
	}
	for _, o := range candidates {
		if !isWanted(o) || !s.maySupply(o, rel) {
			continue
		}
		s.installObject(ctx, o)
		// The settings of a release with pods of its own are mostly for those. Any that this one names come first anyway.
		if search.of != nil || o.key.Kind == "Namespace" || !s.content(ctx, search.tree, o.release).hasWorkload {
			ids = append(ids, o.release.id)
		}
	}
	return slices.Compact(ids)
}

// installDefiner installs the kinds of the release that defines a kind, or any kind of a group.
func (s *revisions) installDefiner(ctx context.Context, t *tree, rel *release, kind schema.GroupKind) *release {
	search := kindInTree{t, rel.cluster, kind}
	definer, done := s.definerOf[search]
	if !done {
		definer = s.findDefiner(ctx, search)
		s.definerOf[search] = definer
	}
	if definer != nil {
		addTo(s.definers, rel.id, definer.id)
		s.installKinds(ctx, t, definer)
	}
	return definer
}

// findDefiner renders charts until one defines the kind, the likeliest first.
func (s *revisions) findDefiner(ctx context.Context, search kindInTree) *release {
	t, kind := search.tree, search.kind
	likelihood := func(rel *release) int {
		switch {
		case s.installedFully[rel.id] || s.kindsOnly[rel.id] || s.selected[rel.id]:
			return 0
		case !rel.isChart():
			return 1
		case strings.Contains(kind.Group, rel.name) || strings.Contains(rel.chart, strings.Split(kind.Group, ".")[0]):
			return 2
		}
		return 3
	}
	// One chart often serves dozens of apps. If it defines nothing for one, it need not be rendered for the others.
	definesNothing := map[string]bool{}
	for _, rel := range slices.SortedStableFunc(slices.Values(t.releases), func(a, b *release) int { return likelihood(a) - likelihood(b) }) {
		chart := plainChart(rel)
		if s.skipped[rel.id] || rel.cluster != search.cluster || definesNothing[chart] && rel.rendered == nil {
			continue
		}
		content := s.content(ctx, t, rel)
		if chart != "" && content.err == nil && len(content.objects) > 0 && len(content.kinds) == 0 {
			definesNothing[chart] = true
		}
		for defined := range content.kinds {
			if defined.Group == kind.Group && (defined.Kind == kind.Kind || defined.Kind == "" || kind.Kind == "") {
				return rel
			}
		}
	}
	return nil
}

var definitionWords = regexp.MustCompile(`(?i)crd|customresource|apiservice`)

// plainChart names a release's chart and version. It is empty if its settings may have a say in what it defines.
func plainChart(rel *release) string {
	h := rel.deployed.Helm
	if h == nil || len(h.ValuesFiles) > 0 || h.SkipCRDs || rel.deployed.OnInstall.CRDs == source.SkipCRDs ||
		definitionWords.MatchString(fmt.Sprint(h.Values)) {
		return ""
	}
	return h.Repo + " " + h.Chart.Value + " " + h.Version
}

// objectsOf gives those of a release's objects that are installed.
func (c *choice) objectsOf(rel *release) []*owned { return filter(rel.owned, c.installsObject) }

func (c *choice) installsObject(o *owned) bool {
	return c.installedFully[o.release.id] || c.installedObjects[o.release.id][o.key]
}

func (c *choice) isUndefined(o *owned) bool { return c.undefined[o.key.GroupKind()] }

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func sortedKeys(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
