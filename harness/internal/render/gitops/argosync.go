package gitops

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	hook "helm.sh/helm/v4/pkg/release/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// phaseWidth keeps all the waves of one phase before those of the next.
const phaseWidth = 1 << 24

// phases orders the events that Argo CD runs in a sync. It cannot tell an install from an upgrade.
var phases = map[string]int{
	"PreSync": -1, "pre-install": -1, "pre-upgrade": -1,
	"Sync":     0,
	"PostSync": 1, "post-install": 1, "post-upgrade": 1,
}

// syncOptions are those of an Application or of an object, each written KEY=VALUE.
type syncOptions []string

func optionsOf(o object.Object) syncOptions {
	return o.AnnotationList("argocd.argoproj.io/sync-options")
}

func (options syncOptions) has(option string) bool { return slices.Contains(options, option) }

// holdsBack reports whether the option Prune or Delete keeps an object. The first entry for it counts.
func (options syncOptions) holdsBack(key string) bool {
	i := slices.IndexFunc(options, func(option string) bool { return strings.HasPrefix(option, key+"=") })
	return i >= 0 && (options[i] == key+"=false" || options[i] == key+"=confirm")
}

// methodOptions change how objects are sent.
var methodOptions = syncOptions{"Replace=true", "ServerSideApply=true", "Validate=false"}

// applyAsArgoCD gives a release the rules of an Argo CD sync.
func applyAsArgoCD(rel *release, prune bool, ofApplication syncOptions) {
	rel.prunes, rel.deployed.Tool = prune && !ofApplication.holdsBack("Prune"), source.ArgoCD
	rel.deployed.SyncOptions = filter(methodOptions, ofApplication.has)
	rel.deployed.Handle = func(o object.Object) source.Handling {
		own := optionsOf(o)
		all := slices.Concat(own, ofApplication)
		isTracked := !o.Is(object.CRDKind)
		h := source.Handling{
			Method: source.ClientSide, IgnoreUnknown: all.has("Validate=false"), Force: own.has("Force=true"),
			Prune:             isTracked && prune && !all.holdsBack("Prune"),
			DeleteWithRelease: isTracked && !all.holdsBack("Delete") && !source.IsKeptByHelm(o),
		}
		switch {
		case all.has("Replace=true"):
			h.Method, h.Force = source.Replace, h.Force && !o.Is(object.CRDKind, "Namespace")
		case all.has("ServerSideApply=true") && !own.has("ServerSideApply=false"):
			h.Method, h.Force = source.ServerSide, false // kubectl forces only a client-side apply
		case o.GroupVersionKind().Group == rbacv1.GroupName:
			h.Force = true // kubectl auth reconcile comes first, and makes a binding anew for another role
		}
		return withPhases(h, o)
	}
}

// withPhases sets an object's wave, and says when it runs if it is a hook.
func withPhases(h source.Handling, o object.Object) source.Handling {
	events := hookEvents(o)
	h.Hook, h.Skip, h.Wave = len(events) > 0, len(events) > 0, syncWave(o)
	var waves []int
	for _, event := range events {
		if phase, runs := phases[event]; runs {
			waves = append(waves, h.Wave+phase*phaseWidth)
		}
	}
	if slices.Sort(waves); waves != nil {
		h.Skip, h.Force, h.Wave, h.LaterWaves = false, true, waves[0], slices.Compact(waves)[1:]
		h.DeleteOnSuccess = slices.Contains(o.AnnotationList("argocd.argoproj.io/hook-delete-policy"), "HookSucceeded") ||
			source.HasDeletePolicy(o, hook.HookSucceeded)
	}
	return h
}

func isKeptByArgoCD(o object.Object) bool { return optionsOf(o).holdsBack("Prune") }

// hookEvents lets Argo CD's own annotation win over Helm's.
func hookEvents(o object.Object) []string {
	if events := o.AnnotationList("argocd.argoproj.io/hook"); len(events) > 0 {
		return events
	}
	return slices.DeleteFunc(o.AnnotationList(hook.HookAnnotation), func(event string) bool { return event == "crd-install" })
}

// runsOutsideSync tells a hook that Argo CD runs when a sync fails, or when its Application is deleted.
func runsOutsideSync(o object.Object) bool {
	return slices.ContainsFunc(hookEvents(o), func(event string) bool {
		return slices.Contains([]string{"SyncFail", "PreDelete", "PostDelete", "pre-delete", "post-delete"}, event)
	})
}

func syncWave(o object.Object) int {
	// Argo CD too takes what is no number for 0.
	wave, _ := strconv.Atoi(cmp.Or(o.Annotation("argocd.argoproj.io/sync-wave"), o.Annotation(hook.HookWeightAnnotation)))
	return wave
}
