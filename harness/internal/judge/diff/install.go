package diff

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// events are what a step does to the cluster, in order.
type events struct {
	writes    []write
	deletions []deletion
}

// write sends an object. old is nil if that creates it.
type write struct{ old, now *placed }

// deletion is of an object that its component no longer has.
type deletion struct {
	*placed
	along []*placed
	// named: the step removes the whole component.
	named bool
	// spared: a run leaves it, but a tool that prunes everything would not.
	spared bool
}

// installer changes a stack as package install changes a cluster.
type installer struct {
	*stack
	events
}

// take makes a step's changes.
func (s *stack) take(stage plan.Stage) events {
	in := &installer{stack: s}
	if len(stage.Hops) > 0 {
		s.kubernetes = stage.Hops[len(stage.Hops)-1].Version
	}
	for _, name := range stage.Removed {
		in.uninstall(name, true)
	}
	for _, next := range stage.Releases {
		if !next.Transient {
			in.install(next)
		}
	}
	if stage.Apply != nil {
		in.applyStep(stage.Objects)
	}
	if stage.Delete != nil {
		in.deleteStep(stage)
	}
	return in.events
}

func (in *installer) install(next *source.Release) {
	old := in.releases[next.Name]
	if old != nil && (next.Replace || helmRelease(old) != helmRelease(next)) {
		in.uninstall(next.Name, false)
		old = nil
	}
	had := in.owned[next.Name]
	in.releases[next.Name] = next
	if next.Chart == nil {
		in.owned[next.Name] = in.sync(next)
		in.prune(had, next, false)
		return
	}
	pre, post := release.HookPreInstall, release.HookPostInstall
	if old != nil && next.Rollback {
		pre, post = release.HookPreRollback, release.HookPostRollback
	} else if old != nil {
		pre, post = release.HookPreUpgrade, release.HookPostUpgrade
	}
	in.send(next, next.Chart.CRDs, fromCRDsFolder)
	in.runHooks(next, pre)
	in.owned[next.Name] = in.send(next, next.Objects, fromTemplates)
	has := sets.New(in.owned[next.Name]...)
	in.helmDelete(slices.DeleteFunc(slices.Clone(had), has.Has), false)
	in.runHooks(next, post)
}

// helmRelease is empty for manifests.
func helmRelease(r *source.Release) string {
	if r.Chart == nil {
		return ""
	}
	return r.Namespace + "/" + r.Chart.Release
}

func (in *installer) uninstall(name string, named bool) {
	old, had := in.releases[name], in.owned[name]
	delete(in.releases, name)
	delete(in.owned, name)
	if old != nil && old.Chart != nil {
		in.helmDelete(had, named)
	} else {
		in.prune(had, nil, named)
	}
}

// place gives an object its key and its owner.
func (s *stack) place(r *source.Release, rendered object.Object, from origin) *placed {
	o := &placed{Object: rendered, key: s.keyOf(rendered, r.Namespace), origin: from, component: r.Name, sentTo: s.kubernetes}
	if o.is(crdKind) {
		o.definition = newDefinition(o)
	}
	if from == fromTemplates {
		o.helmRelease = helmRelease(r)
	} else if old := s.objects[o.key]; old != nil {
		o.helmRelease = old.helmRelease
	}
	return o
}

// send writes the CRDs first, since they say which of the other objects have a namespace.
func (in *installer) send(r *source.Release, objects []object.Object, from origin) (keys []evidence.Key) {
	for _, crds := range []bool{true, false} {
		for _, rendered := range objects {
			if (rendered.GroupVersionKind().GroupKind().String() == crdKind) == crds {
				o := in.place(r, rendered, from)
				in.writes = append(in.writes, write{in.objects[o.key], o})
				in.put(o)
				keys = append(keys, o.key)
			}
		}
	}
	return keys
}

// sync applies manifests, as kubectl, Flux or Argo CD would.
func (in *installer) sync(r *source.Release) []evidence.Key {
	var plain []object.Object
	var untouched []evidence.Key
	for _, rendered := range r.Objects {
		key := in.keyOf(rendered, r.Namespace)
		switch old := in.objects[key]; {
		case r.IsSyncHook(rendered):
			if old != nil {
				in.delete(old, false)
			}
			in.createHook(in.place(r, rendered, fromHook), source.IsDeletedOnSuccess(rendered))
		case old != nil && r.Tool() == scenario.Flux && source.FluxSetting(rendered, "ssa") == "ifnotpresent":
			untouched = append(untouched, key)
		default:
			plain = append(plain, rendered)
		}
	}
	return append(untouched, in.send(r, plain, fromManifests)...)
}

func (in *installer) createHook(o *placed, deletedOnSuccess bool) {
	in.writes = append(in.writes, write{now: o})
	if !deletedOnSuccess {
		in.put(o)
	}
}

// runHooks follows Helm: by default the last object of a hook's name is deleted first, though never a CRD.
func (in *installer) runHooks(r *source.Release, event release.HookEvent) {
	for _, hook := range r.Chart.Hooks {
		if !runsAt(hook, event) {
			continue
		}
		o := in.place(r, hook, fromHook)
		replaces := hook.GetAnnotations()[release.HookDeleteAnnotation] == "" ||
			annotationLists(hook, release.HookDeleteAnnotation, release.HookBeforeHookCreation.String())
		if old := in.objects[o.key]; old != nil && replaces && o.definition == nil {
			in.delete(old, false)
		}
		in.createHook(o, o.definition == nil && annotationLists(hook, release.HookDeleteAnnotation, release.HookSucceeded.String()))
	}
}

func (in *installer) delete(o *placed, named bool) {
	in.deletions = append(in.deletions, deletion{placed: o, along: in.remove(o), named: named})
}

// helmDelete deletes whatever has the name by then, even if another component or crds/ has just applied it.
func (in *installer) helmDelete(keys []evidence.Key, named bool) {
	for _, key := range keys {
		o := in.objects[key]
		if o != nil && !annotationLists(o.Object, kube.ResourcePolicyAnno, kube.KeepPolicy) {
			in.delete(o, named)
		}
	}
}

// prune deletes what no component has any longer, if the next release would. That is nil for a component that is removed.
func (in *installer) prune(keys []evidence.Key, next *source.Release, named bool) {
	kept := in.allOwned()
	for _, key := range keys {
		o := in.objects[key]
		if o == nil || kept.Has(key) {
			continue
		}
		inPlace := o.withNamespace()
		isMoved := next != nil && next.Deployed != nil && next.Deployed.Moved[o.key.Group+"/"+inPlace.String()]
		switch {
		case next.Prunes(inPlace):
			in.delete(o, named)
		case next.Tool() == "" && !isMoved:
			in.deletions = append(in.deletions, deletion{placed: o, named: named, spared: true})
		}
	}
}

// applyStep may set just some fields of a component's object, which stays that component's.
func (in *installer) applyStep(objects []object.Object) {
	var own []object.Object
	for _, rendered := range objects {
		old := in.objects[in.keyOf(rendered, "")]
		if old == nil || old.origin == fromApplyStep {
			own = append(own, rendered)
			continue
		}
		now := *old
		now.Unstructured = &unstructured.Unstructured{Object: source.MergeValues(old.Object.Object, rendered.Object)}
		if old.definition != nil {
			now.definition = newDefinition(&now)
		}
		in.writes = append(in.writes, write{old, &now})
		in.put(&now)
	}
	in.send(&source.Release{}, own, fromApplyStep)
}

// deleteStep records no deletion: what a step names is not lost.
func (in *installer) deleteStep(stage plan.Stage) {
	for _, rendered := range stage.Objects {
		if o := in.objects[in.keyOf(rendered, "")]; o != nil {
			in.remove(o)
		}
	}
	for _, d := range stage.Delete {
		for _, o := range in.where(func(o *placed) bool { return isTarget(d.Target, o) }) {
			in.remove(o)
		}
	}
}

// shortNames are those of the kinds that a step may delete to get round an immutable field.
var shortNames = map[string]string{
	"cm": "configmap", "crd": "customresourcedefinition", "deploy": "deployment", "ds": "daemonset", "ns": "namespace",
	"pc": "priorityclass", "pdb": "poddisruptionbudget", "po": "pod", "pv": "persistentvolume", "pvc": "persistentvolumeclaim",
	"sc": "storageclass", "sts": "statefulset", "svc": "service",
}

func isTarget(t scenario.Target, o *placed) bool {
	kind, _, _ := strings.Cut(strings.ToLower(t.Kind), ".")
	plural, singular := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	selector, err := labels.Parse(t.Selector)
	return (kind == plural.Resource || cmp.Or(shortNames[kind], kind) == singular.Resource) &&
		(o.key.Namespace == "" || o.key.Namespace == cmp.Or(t.Namespace, metav1.NamespaceDefault)) &&
		(t.Name == "" || t.Name == o.key.Name) &&
		err == nil && selector.Matches(labels.Set(o.GetLabels()))
}
