package gitops

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	refs "github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// A dependency first gives only its CRDs and classes. installWhatMustRun then installs whole those that must also run.

// isKindOrClass tells the objects that such a dependency gives.
func isKindOrClass(o object.Object) bool {
	return o.Is(object.CRDKind, "StorageClass.storage.k8s.io", "PriorityClass.scheduling.k8s.io",
		"RuntimeClass.node.k8s.io", "IngressClass.networking.k8s.io")
}

// isKindsOnly reports whether a release is needed, and is not installed whole.
func (c *choice) isKindsOnly(id string) bool { return c.kindsOnly[id] && !c.installedFully[id] }

// installKinds installs a release's CRDs and classes, or all of it if the stack is not fitted.
func (s *revisions) installKinds(ctx context.Context, t *tree, rel *release) {
	content := s.content(ctx, t, rel)
	// Only its pods can serve the kinds of an APIService.
	isAPIService := func(o object.Object) bool { return o.GetKind() == "APIService" }
	isAggregated := slices.ContainsFunc(content.objects, isAPIService)
	if !t.IsFitted() || s.changed[rel.id] || content.err != nil || isAggregated {
		s.install(ctx, rel.id)
		return
	}
	s.kindsOnly[rel.id] = true
	for _, other := range s.trees {
		s.placed(ctx, other, other.byID[rel.id]) // kindsOf reads each version's rendering
	}
	for _, o := range rel.owned {
		if !rel.isChart() && isKindOrClass(o.Object) {
			s.installObject(ctx, o)
		}
	}
}

// installAwaited installs a release that another waits for, and all that it declares.
// If some of those have kinds or classes, that may be all that is waited for.
func (s *revisions) installAwaited(ctx context.Context, t *tree, awaited *release) {
	if s.awaited[awaited] {
		return
	}
	s.awaited[awaited] = true
	members := filter(awaited.withDescendants(), func(rel *release) bool { return !s.skipped[rel.id] })
	offers := func(rel *release) bool { return slices.ContainsFunc(s.content(ctx, t, rel).objects, isKindOrClass) }
	anyOffers := t.IsFitted() && slices.ContainsFunc(members, offers)
	for _, rel := range members {
		if anyOffers && (offers(rel) || !s.content(ctx, t, rel).hasWorkload) {
			s.installKinds(ctx, t, rel)
		} else {
			s.install(ctx, rel.id)
		}
	}
}

// installWhatMustRun goes on until no more is needed, since each release that runs has needs of its own.
func (s *revisions) installWhatMustRun(ctx context.Context) {
	for had := -1; had != len(s.installedFully); {
		had = len(s.installedFully)
		for _, t := range s.trees {
			for _, rel := range s.mustRun(ctx, t) {
				s.install(ctx, rel.id)
			}
		}
	}
}

// mustRun gives the releases that are needed for more than their kinds and classes.
func (s *revisions) mustRun(ctx context.Context, t *tree) (needed []*release) {
	candidates := filter(t.releases, func(rel *release) bool { return s.isKindsOnly(rel.id) })
	if len(candidates) == 0 {
		return nil
	}
	u := s.newUsers(ctx, t, candidates)
	for _, awaited := range t.releases {
		isUsed := func(rel *release) bool { return u.usesKindsOf(s.placed(ctx, t, rel)) }
		// Nothing shows why it is waited for, so it may be for anything.
		if s.awaited[awaited] && !slices.ContainsFunc(awaited.withDescendants(), isUsed) {
			needed = append(needed, awaited.withDescendants()...)
		}
	}
	for _, rel := range candidates {
		if u.needRunning(s.placed(ctx, t, rel)) {
			needed = append(needed, rel)
		}
	}
	return needed
}

// placed gives what a release renders, in its namespaces.
func (s *revisions) placed(ctx context.Context, t *tree, rel *release) (objects []object.Object) {
	if rel == nil || s.skipped[rel.id] {
		return nil
	}
	for _, o := range s.content(ctx, t, rel).objects {
		objects = append(objects, s.scopes.Place(o, rel.namespace))
	}
	return objects
}

// users is what is installed, as far as it may need a dependency.
type users struct {
	objects []object.Object
	keys    map[object.Key]bool
	kinds   map[schema.GroupKind]bool
	// named holds all that they name. lacked holds what their pods name and none of them is.
	named  map[object.Key]bool
	lacked []refs.Reference
	// hosts are the words in their pods' settings that hold a dot, and begin with no Service of theirs.
	hosts []string
	// exercised holds the kinds whose controllers the rehearsal is about.
	exercised map[schema.GroupKind]bool
}

func (s *revisions) newUsers(ctx context.Context, t *tree, candidates []*release) *users {
	u := &users{
		keys: map[object.Key]bool{}, kinds: map[schema.GroupKind]bool{}, named: map[object.Key]bool{},
		exercised: map[schema.GroupKind]bool{},
	}
	for _, rel := range t.releases {
		if s.installedFully[rel.id] {
			u.objects = append(u.objects, s.placed(ctx, t, rel)...)
			maps.Copy(u.exercised, s.exercisedKinds(ctx, t, rel))
			continue
		}
		for _, o := range s.objectsOf(rel) {
			u.objects = append(u.objects, s.scopes.Place(o.Object, rel.namespace))
		}
	}
	for _, o := range u.objects {
		u.keys[o.Key()], u.kinds[o.GroupVersionKind().GroupKind()] = true, true
	}
	// An address is recognised only if its Service is known.
	var services []object.Object
	isService := func(o object.Object) bool { return o.Is("Service") }
	for _, rel := range candidates {
		services = append(services, filter(s.placed(ctx, t, rel), isService)...)
	}
	for _, node := range refs.Read(sourcesOf(u.objects), refs.Read(sourcesOf(services), nil)).Nodes {
		for _, r := range node.Names {
			u.named[r.To] = u.named[r.To] || r.Need != refs.Optional
			if node.Pods != nil && r.Need == refs.Required && !u.keys[r.To] && r.To.Namespace != "" {
				u.lacked = append(u.lacked, r)
			}
		}
	}
	u.findHosts()
	for _, o := range filter(u.objects, object.IsCustom) {
		if u.needProductOf(o) {
			u.exercised[o.GroupVersionKind().GroupKind()] = true
		}
	}
	return u
}

func sourcesOf(objects []object.Object) (sources []refs.Source) {
	for _, o := range objects {
		sources = append(sources, refs.Source{Object: o})
	}
	return sources
}

func (u *users) findHosts() {
	services := map[string]bool{}
	for key := range u.keys {
		services[key.Name] = services[key.Name] || key.Kind == "Service"
	}
	endsHost := func(r rune) bool { return r != '.' && r != '-' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	for _, o := range u.objects {
		if !object.IsWorkload(o) && !o.Is("ConfigMap") {
			continue
		}
		eachString([]any{o.Object["spec"], o.Object["data"]}, "", func(_, text string) {
			for word := range strings.FieldsFuncSeq(text, endsHost) {
				if first, _, hasDot := strings.Cut(word, "."); hasDot && !services[first] {
					u.hosts = append(u.hosts, word)
				}
			}
		})
	}
}

// exercisedKinds gives those of a release's custom objects that change, or all if it has no pods beside them.
func (s *revisions) exercisedKinds(ctx context.Context, t *tree, rel *release) map[schema.GroupKind]bool {
	hasPods := s.content(ctx, t, rel).hasWorkload
	if rel.isPart() {
		hasPods = s.content(ctx, t, rel.parent).hasWorkload ||
			slices.ContainsFunc(rel.parent.children, (*release).isChart)
	}
	own, kinds := filter(s.placed(ctx, t, rel), object.IsCustom), map[schema.GroupKind]bool{}
	for _, other := range s.trees {
		versions := map[object.Key]object.Object{}
		for _, o := range s.placed(ctx, other, other.byID[rel.id]) {
			versions[o.Key()] = o
		}
		for _, o := range own {
			if version, exists := versions[o.Key()]; !hasPods || !exists || !object.SameButForVersion(o, version) {
				kinds[o.GroupVersionKind().GroupKind()] = true
			}
		}
	}
	return kinds
}

// needProductOf reports whether a pod needs something that a controller makes for a custom object.
func (u *users) needProductOf(o object.Object) bool {
	sources := sourcesOf([]object.Object{o})
	makers, made := refs.NewMakers(sources), refs.NewIndex(refs.Read(sources, nil)).Node(o.Key()).Makes
	isMade := func(r refs.Reference) bool { return slices.Contains(made, r.To) || makers.MayMake(r) }
	// An operator names its Services after the object.
	isItsService := func(host string) bool {
		labels := strings.Split(host, ".")
		return labels[1] == o.GetNamespace() && strings.HasPrefix(labels[0]+"-", o.GetName()+"-")
	}
	return slices.ContainsFunc(u.lacked, isMade) || slices.ContainsFunc(u.hosts, isItsService)
}

// usesKindsOf reports whether one of a dependency's CRDs or classes is used.
func (u *users) usesKindsOf(dependency []object.Object) bool {
	return slices.ContainsFunc(dependency, func(o object.Object) bool {
		kind, isCRD := o.Defines()
		isDefault := o.Annotation("storageclass.kubernetes.io/is-default-class") == "true"
		return isCRD && u.kinds[kind] || isKindOrClass(o) && u.named[o.Key()] ||
			isDefault && u.kinds[schema.GroupKind{Kind: "PersistentVolumeClaim"}]
	})
}

// needRunning reports whether a dependency's pods, or its other objects, are needed.
func (u *users) needRunning(dependency []object.Object) bool {
	admission := governed{rules: governedBy(dependency).rules}
	if slices.ContainsFunc(u.objects, func(o object.Object) bool { return !object.IsCustom(o) && admission.has(o) }) {
		return true
	}
	return slices.ContainsFunc(dependency, func(o object.Object) bool {
		kind, isCRD := o.Defines()
		switch {
		case isCRD:
			return u.exercised[kind]
		case o.Is("IngressClass.networking.k8s.io"): // Routes are checked through their controller.
			return u.named[o.Key()]
		case isKindOrClass(o) || u.keys[o.Key()]:
			return false
		}
		return u.named[o.Key()] || object.IsCustom(o) && u.needProductOf(o)
	})
}

// kindsOf gives what a chart gives if it is not installed whole.
func (c *choice) kindsOf(rel *release) []object.Object {
	if !c.isKindsOnly(rel.id) || !rel.isChart() || rel.rendered == nil {
		return nil
	}
	return object.Overlay(nil, filter(rel.rendered.objects, isKindOrClass))
}
