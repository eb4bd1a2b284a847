package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const (
	argoHook = "argocd.argoproj.io/hook"
	// phaseWidth keeps all the waves of one phase before those of the next.
	phaseWidth = 1 << 24
)

// phases orders the events that Argo CD runs in a sync. It cannot tell an install from an upgrade.
var phases = map[string]int{
	"PreSync": -1, "pre-install": -1, "pre-upgrade": -1,
	"Sync":     0,
	"PostSync": 1, "post-install": 1, "post-upgrade": 1,
}

func annotationList(o object.Object, key string) []string {
	return strings.FieldsFunc(o.GetAnnotations()[key], func(r rune) bool { return r == ',' || r == ' ' })
}

func hasSyncOption(o object.Object, option string) bool {
	return slices.Contains(annotationList(o, "argocd.argoproj.io/sync-options"), option)
}

func hookEvents(o object.Object) []string {
	if events := annotationList(o, argoHook); len(events) > 0 {
		return events
	}
	return slices.DeleteFunc(annotationList(o, release.HookAnnotation), func(event string) bool { return event == "crd-install" })
}

// SyncWave gives an object's wave in Argo CD.
func SyncWave(o object.Object) int {
	annotations := o.GetAnnotations()
	// Argo CD too takes what is no number for 0.
	wave, _ := strconv.Atoi(cmp.Or(annotations["argocd.argoproj.io/sync-wave"], annotations[release.HookWeightAnnotation]))
	return wave
}

// nameHooks gives a name to each object that has only the start of one.
func nameHooks(objects []object.Object) []object.Object {
	for _, o := range objects {
		if o.GetName() == "" {
			o.SetName(o.GetGenerateName() + "hook")
		}
	}
	return objects
}

// orderForSync sets each object's Wave, and drops the hooks that no sync runs, such as tests.
func orderForSync(objects []object.Object) (ordered []object.Object) {
	for _, o := range objects {
		events := hookEvents(o)
		first := slices.IndexFunc(events, func(event string) bool {
			_, runs := phases[event]
			return runs
		})
		o.Wave = SyncWave(o)
		if first >= 0 {
			o.Wave += phases[events[first]] * phaseWidth
		}
		if first >= 0 || len(events) == 0 {
			ordered = append(ordered, o)
		}
	}
	return ordered
}

// IsSyncHook reports whether Argo CD makes the object anew at each sync.
func (rel *Release) IsSyncHook(o object.Object) bool {
	return rel.Tool() == scenario.ArgoCD && len(hookEvents(o)) > 0
}

// IsDeletedOnSuccess reports whether a hook goes once the sync has succeeded.
func IsDeletedOnSuccess(hook object.Object) bool {
	return slices.Contains(annotationList(hook, "argocd.argoproj.io/hook-delete-policy"), "HookSucceeded") ||
		slices.Contains(annotationList(hook, release.HookDeleteAnnotation), string(release.HookSucceeded))
}
