package source

import (
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Method is a way to send an object to the API server.
type Method string

// The methods.
const (
	ServerSide Method = ""
	// ClientSide is kubectl apply, which keeps a copy of the object in an annotation.
	ClientSide Method = "client-side apply"
	// Replace is kubectl replace, or kubectl create for a new object.
	Replace Method = "replace"
	// HelmPatch is Helm's three-way patch.
	HelmPatch Method = "Helm's patch"
)

// Handling is how a release's tool treats one object.
type Handling struct {
	// Method is not set for the objects of a Helm release, since that depends on the release's history.
	Method Method
	// IgnoreUnknown lets the API server drop a field that it does not know.
	IgnoreUnknown bool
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
	// Skip is for an object that no sync applies or prunes, such as a test.
	Skip bool
	// Paused is like Skip, for an object that was applied once. So the starting stack has it.
	Paused bool
	// Wave orders the objects of one sync.
	Wave int
	// LaterWaves are for a hook that runs in several phases.
	LaterWaves []int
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

// Recreates reports whether each sync deletes the object and creates it again, as kubectl replace --force does.
func (h Handling) Recreates() bool { return h.Force && h.Method == Replace }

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
		return annotationHas(hook, release.HookAnnotation, string(event))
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
