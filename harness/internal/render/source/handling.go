package source

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Handling is how a release's tool treats one object.
type Handling struct {
	// Prune deletes the object when an upgrade no longer has it.
	Prune bool
	// DeleteWithRelease deletes the object when its release is deleted.
	DeleteWithRelease bool
	// Force deletes the object and creates it again if an immutable field changes.
	Force bool
	// CreateOnly leaves the object alone once it exists.
	CreateOnly bool
	// Hook makes the object anew at each sync. DeleteOnSuccess deletes it once the sync has succeeded.
	Hook, DeleteOnSuccess bool
	// Skip is for an object that no sync applies, such as a test.
	Skip bool
	// Wave orders the objects of one sync.
	Wave int
}

// Handling says how the release's tool treats an object.
func (rel *Release) Handling(o object.Object) Handling {
	switch {
	case rel.Chart != nil:
		return Handling{Prune: !IsKeptByHelm(o), DeleteWithRelease: !IsKeptByHelm(o)}
	case rel.Deployed != nil && rel.Deployed.Handle != nil:
		return rel.Deployed.Handle(o)
	}
	return HandleAsManifest(o)
}

// HandleAsManifest prunes all but namespaces and CRDs, which would take other objects along.
func HandleAsManifest(o object.Object) Handling {
	holdsOthers := o.Is("Namespace", object.CRDKind)
	return Handling{Prune: !holdsOthers, DeleteWithRelease: !holdsOthers}
}

// IsKeptByHelm reports whether an object asks Helm never to delete it.
func IsKeptByHelm(o object.Object) bool {
	return annotationHas(o, kube.ResourcePolicyAnno, kube.KeepPolicy)
}

// Hooks gives Helm's hooks or Argo CD's, whenever they run.
func (rel *Release) Hooks() []object.Object {
	if rel.Chart != nil {
		return slices.Clone(rel.Chart.Hooks)
	}
	return slices.DeleteFunc(slices.Clone(rel.Objects), func(o object.Object) bool { return !rel.Handling(o).Hook })
}

// RunsAt reports whether one of Helm's hooks runs at any of the events.
func RunsAt(hook object.Object, events ...release.HookEvent) bool {
	return slices.ContainsFunc(events, func(event release.HookEvent) bool {
		return annotationHas(hook, release.HookAnnotation, event.String())
	})
}

// HasDeletePolicy reports whether Helm deletes a hook at this time.
func HasDeletePolicy(hook object.Object, policy release.HookDeletePolicy) bool {
	if hook.Annotation(release.HookDeleteAnnotation) == "" {
		return policy == release.HookBeforeHookCreation
	}
	return annotationHas(hook, release.HookDeleteAnnotation, policy.String())
}

// annotationHas ignores case, as Helm does.
func annotationHas(o object.Object, name, want string) bool {
	return slices.ContainsFunc(o.AnnotationList(name), func(item string) bool { return strings.EqualFold(item, want) })
}
