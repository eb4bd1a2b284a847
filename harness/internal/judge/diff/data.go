package diff

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// deletedData finds what a step deletes that holds data, or that is still wanted.
func deletedData(c *change) {
	for _, d := range c.deletions {
		r := c.lossOf(d)
		if r.what == "" {
			continue
		}
		r.Kind, r.Cause, r.on = finding.Lost, finding.Deleted, d.placed
		if d.named && !d.spared {
			r.Status, r.what = finding.Warning, r.what+", as its component is removed"
		}
		if !d.spared && d.origin != fromHook {
			r.Advice = c.adviceToKeep(d.placed)
		}
		c.report(r)
	}
	for _, w := range c.writes {
		scaledAway(c, w)
	}
}

func (c *change) adviceToKeep(o *placed) string {
	const annotate = "to keep it, first give it the annotation "
	switch tool := c.before.releases[o.component].Tool(); {
	case o.helmRelease != "":
		return annotate + "helm.sh/resource-policy: keep"
	case tool == scenario.Flux:
		return annotate + "kustomize.toolkit.fluxcd.io/prune: disabled"
	case tool == scenario.ArgoCD:
		return annotate + "argocd.argoproj.io/sync-options: Prune=false,Delete=false"
	}
	return ""
}

// recreated reports what is lost when a tool forces a change of immutable fields, by deleting the object first.
func (c *change) recreated(o *placed, changes []string, doubt string) {
	r := c.lossOf(deletion{placed: o})
	if r.what == "" {
		return
	}
	r.Kind, r.Cause, r.on, r.Details = finding.Lost, finding.Deleted, o, changes
	r.what = "changes an immutable field and is forced: it " + r.what
	if doubt != "" {
		r.Status, r.what = finding.Warning, r.what+", unless "+doubt
	}
	c.report(r)
}

// lossOf says nothing of an object whose deletion loses nothing.
func (c *change) lossOf(d deletion) Risk {
	remade := c.after.objects[d.key] != nil
	along := slices.DeleteFunc(slices.Clone(d.along), func(o *placed) bool { return d.definition == nil && !isClaim(o) && !c.isWanted(o) })
	switch {
	case d.spared && c.after.objects[d.key] != d.placed: // something else has applied it since
		return Risk{}
	case d.spared:
		return Risk{
			Status: finding.Warning,
			what:   "is no longer in the manifests. A run leaves it, but a tool that prunes would delete it, with all that it holds",
		}
	case d.definition != nil && (d.origin == fromCRDsFolder || c.inCRDsFolder(d.placed)):
		return Risk{what: "moves from templates/ to crds/, so Helm deletes it, and with it every object of its kind", Details: names(along)}
	case d.definition != nil:
		return Risk{Status: warnUnless(len(along) > 0), what: "is deleted, and with it every object of its kind", Details: names(along)}
	case d.is("Namespace"):
		return Risk{Status: warnUnless(len(along) > 0), what: "is deleted, and with it all that it holds", Details: names(along)}
	case isClaim(d.placed) && remade:
		return Risk{what: "is deleted and made anew, so its pods lose its data"}
	case isClaim(d.placed):
		return Risk{what: "is deleted, so its pods lose its data"}
	case d.is("StatefulSet.apps") && d.field("spec.volumeClaimTemplates") != nil:
		return lossOfStatefulSet(d, remade)
	case remade:
		return Risk{}
	case c.isWanted(d.placed):
		return Risk{what: "is deleted by the release that had it before, though another component now has it"}
	case d.origin != fromHook && len(object.SecretData(d.Object)) > 0:
		return Risk{Status: finding.Warning, what: "is deleted, with the values that it holds"}
	case !object.IsBuiltIn(d.Object) && asksForStorage(d.field("spec")):
		return Risk{Status: finding.Warning, what: "is deleted, and its controller may delete the storage that it asks for"}
	}
	return Risk{}
}

func warnUnless(certain bool) finding.Status {
	if certain {
		return ""
	}
	return finding.Warning
}

func isClaim(o *placed) bool { return o.is("PersistentVolumeClaim", "PersistentVolume") }

// isWanted reports whether an apply step made the object, or a component still has it after the step.
func (c *change) isWanted(o *placed) bool {
	return o.origin == fromApplyStep || slices.Contains(c.after.owned[o.component], o.key)
}

func (c *change) inCRDsFolder(o *placed) bool {
	release := c.after.releases[o.component]
	return release != nil && release.Chart != nil &&
		slices.ContainsFunc(release.Chart.SkippedCRDs, func(crd object.Object) bool { return crd.GetName() == o.key.Name })
}

func lossOfStatefulSet(d deletion, remade bool) Risk {
	switch {
	case len(object.Maps(d.Object.Object, "spec", "volumeClaimTemplates")) == 0:
		return Risk{}
	case d.text("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete":
		return Risk{what: "is deleted, and its claims go with it (whenDeleted: Delete)"}
	case remade:
		return Risk{}
	}
	return Risk{Status: finding.Warning, what: "is deleted. Its claims stay, but a StatefulSet of another name starts with empty ones"}
}

// asksForStorage looks for the fields with which operators' objects describe their volumes.
func asksForStorage(content any) bool {
	switch content := content.(type) {
	case []any:
		return slices.ContainsFunc(content, asksForStorage)
	case map[string]any:
		for name, value := range content {
			isStorage := slices.Contains([]string{
				"storage", "persistence", "storageClass", "storageClassName", "volumeClaimTemplate", "volumeClaimTemplates",
			}, name)
			if isStorage && value != nil || asksForStorage(value) {
				return true
			}
		}
	}
	return false
}

// scaledAway finds a StatefulSet that loses replicas, and deletes their claims.
func scaledAway(c *change, w write) {
	if w.old == nil || !w.now.is("StatefulSet.apps") || w.now.text("spec.persistentVolumeClaimRetentionPolicy.whenScaled") != "Delete" {
		return
	}
	had, has := w.old.number("spec.replicas", 1), w.now.number("spec.replicas", 1)
	if has < had && len(object.Maps(w.now.Object.Object, "spec", "volumeClaimTemplates")) > 0 {
		c.report(Risk{
			Kind: finding.Lost, Cause: finding.Deleted, on: w.now,
			what: fmt.Sprintf("goes from %d replicas to %d, and the claims of the others are deleted (whenScaled: Delete)", had, has),
		})
	}
}
