package gitops

import (
	"cmp"
	"slices"
	"strconv"

	helm "helm.sh/helm/v3/pkg/release"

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

// applyAsArgoCD gives a release the rules of an Argo CD sync.
func applyAsArgoCD(rel *release, prune, force bool) {
	rel.prunes, rel.deployed.Tool = prune, source.ArgoCD
	rel.deployed.Handle = func(o object.Object) source.Handling {
		events := hookEvents(o)
		h := source.Handling{
			Hook: len(events) > 0, Skip: len(events) > 0, Wave: syncWave(o),
			Prune:             prune && !isKeptByArgoCD(o),
			DeleteWithRelease: !o.Is(object.CRDKind) && !hasSyncOption(o, "Delete=false") && !source.IsKeptByHelm(o),
			Force:             force || hasSyncOption(o, "Force=true"),
		}
		for _, event := range events {
			if phase, runs := phases[event]; runs && h.Skip {
				h.Skip, h.Force, h.Wave = false, true, h.Wave+phase*phaseWidth
				h.DeleteOnSuccess = slices.Contains(o.AnnotationList("argocd.argoproj.io/hook-delete-policy"), "HookSucceeded") ||
					source.HasDeletePolicy(o, helm.HookSucceeded)
			}
		}
		return h
	}
}

func hasSyncOption(o object.Object, option string) bool {
	return slices.Contains(o.AnnotationList("argocd.argoproj.io/sync-options"), option)
}

func isKeptByArgoCD(o object.Object) bool {
	return hasSyncOption(o, "Prune=false") || hasSyncOption(o, "Prune=confirm")
}

// hookEvents lets Argo CD's own annotation win over Helm's.
func hookEvents(o object.Object) []string {
	if events := o.AnnotationList("argocd.argoproj.io/hook"); len(events) > 0 {
		return events
	}
	return slices.DeleteFunc(o.AnnotationList(helm.HookAnnotation), func(event string) bool { return event == "crd-install" })
}

// runsOutsideSync tells a hook that Argo CD runs when a sync fails, or when its Application is deleted.
func runsOutsideSync(o object.Object) bool {
	return slices.ContainsFunc(hookEvents(o), func(event string) bool {
		return slices.Contains([]string{"SyncFail", "PreDelete", "PostDelete", "pre-delete", "post-delete"}, event)
	})
}

func syncWave(o object.Object) int {
	// Argo CD too takes what is no number for 0.
	wave, _ := strconv.Atoi(cmp.Or(o.Annotation("argocd.argoproj.io/sync-wave"), o.Annotation(helm.HookWeightAnnotation)))
	return wave
}
