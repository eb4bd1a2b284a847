package diff

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// deletedData finds what a step deletes that holds data, or that is still wanted.
func deletedData(c *change) {
	for _, d := range c.deletions {
		r := c.lossOf(d)
		if r.What == "" {
			continue
		}
		r.Kind, r.Cause, r.on = finding.Lost, finding.Deleted, d.Object
		if d.named && !d.spared {
			r.Status, r.What = finding.Warning, r.What+", as its component is removed"
		}
		if !d.spared && d.Origin != plan.FromHook {
			r.Advice = c.adviceToKeep(d.Object)
		}
		c.report(r)
	}
	for _, w := range c.writes {
		scaledAway(c, w)
	}
}

func (c *change) adviceToKeep(o *plan.Object) string {
	const annotate = "to keep it, first give it the annotation "
	switch tool := c.before.Releases[o.Component].Tool(); {
	case o.HelmRelease != "":
		return annotate + "helm.sh/resource-policy: keep"
	case tool == source.Flux:
		return annotate + "kustomize.toolkit.fluxcd.io/prune: disabled"
	case tool == source.ArgoCD:
		return annotate + "argocd.argoproj.io/sync-options: Prune=false,Delete=false"
	}
	return ""
}

// recreated reports what is lost when a tool forces a change of immutable fields, by deleting the object first.
func (c *change) recreated(o *plan.Object, changes []string, doubt string) {
	r := c.lossOf(deletion{Object: o})
	if r.What == "" {
		return
	}
	r.Kind, r.Cause, r.on, r.Details = finding.Lost, finding.Deleted, o, changes
	r.What = "changes an immutable field and is forced: it " + r.What
	if doubt != "" {
		r.Status, r.What = finding.Warning, r.What+", unless "+doubt
	}
	c.report(r)
}

// lossOf says nothing of an object whose deletion loses nothing.
func (c *change) lossOf(d deletion) Risk {
	remade := c.after.Objects[d.Key] != nil
	along := slices.DeleteFunc(slices.Clone(d.along), func(o *plan.Object) bool { return !d.Is(object.CRDKind) && !isClaim(o) && !c.isWanted(o) })
	switch {
	case d.spared && c.after.Objects[d.Key] != d.Object: // something else has applied it since
		return Risk{}
	case d.spared:
		return Risk{
			Status: finding.Warning,
			What:   "is no longer in the manifests. A run leaves it, but a tool that prunes would delete it, with all that it holds",
		}
	case d.Is(object.CRDKind) && (d.Origin == plan.FromCRDsFolder || c.inCRDsFolder(d.Object)):
		return Risk{What: "moves from templates/ to crds/, so Helm deletes it, and with it every object of its kind", Details: names(along)}
	case d.Is(object.CRDKind):
		return Risk{Status: warnUnless(len(along) > 0), What: "is deleted, and with it every object of its kind", Details: names(along)}
	case d.Is("Namespace"):
		return Risk{Status: warnUnless(len(along) > 0), What: "is deleted, and with it all that it holds", Details: names(along)}
	case isClaim(d.Object) && remade:
		return Risk{What: "is deleted and made anew, so its pods lose its data"}
	case isClaim(d.Object):
		return Risk{What: "is deleted, so its pods lose its data"}
	case d.Is("StatefulSet.apps") && d.Field("spec.volumeClaimTemplates") != nil:
		return lossOfStatefulSet(d, remade)
	case remade:
		return Risk{}
	case c.isWanted(d.Object):
		return Risk{What: "is deleted by the release that had it before, though another component now has it"}
	case d.Origin != plan.FromHook && len(object.SecretData(d.Object.Object)) > 0:
		return Risk{Status: finding.Warning, What: "is deleted, with the values that it holds"}
	case !object.IsBuiltIn(d.Object.Object) && asksForStorage(d.Field("spec")):
		return Risk{Status: finding.Warning, What: "is deleted, and its controller may delete the storage that it asks for"}
	}
	return Risk{}
}

func warnUnless(certain bool) finding.Status {
	if certain {
		return ""
	}
	return finding.Warning
}

func isClaim(o *plan.Object) bool { return o.Is("PersistentVolumeClaim", "PersistentVolume") }

// isWanted reports whether an apply step made the object, or a component still has it after the step.
func (c *change) isWanted(o *plan.Object) bool {
	return o.Origin == plan.FromApplyStep || slices.Contains(c.after.Owned[o.Component], o.Key)
}

func (c *change) inCRDsFolder(o *plan.Object) bool {
	release := c.after.Releases[o.Component]
	return release != nil && release.Chart != nil &&
		slices.ContainsFunc(release.Chart.SkippedCRDs, func(crd object.Object) bool { return crd.GetName() == o.Key.Name })
}

func lossOfStatefulSet(d deletion, remade bool) Risk {
	switch {
	case len(object.Maps(d.Content(), "spec", "volumeClaimTemplates")) == 0:
		return Risk{}
	case d.Text("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete":
		return Risk{What: "is deleted, and its claims go with it (whenDeleted: Delete)"}
	case remade:
		return Risk{}
	}
	return Risk{Status: finding.Warning, What: "is deleted. Its claims stay, but a StatefulSet of another name starts with empty ones"}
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
func scaledAway(c *change, w plan.ObjectChange) {
	if w.Old == nil || !w.New.Is("StatefulSet.apps") || w.New.Text("spec.persistentVolumeClaimRetentionPolicy.whenScaled") != "Delete" {
		return
	}
	had, has := w.Old.Number("spec.replicas", 1), w.New.Number("spec.replicas", 1)
	if has < had && len(object.Maps(w.New.Content(), "spec", "volumeClaimTemplates")) > 0 {
		c.report(Risk{
			Kind: finding.Lost, Cause: finding.Deleted, on: w.New,
			What: fmt.Sprintf("goes from %d replicas to %d, and the claims of the others are deleted (whenScaled: Delete)", had, has),
		})
	}
}
