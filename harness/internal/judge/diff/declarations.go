package diff

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// objections reports why Flux or Argo CD would not deploy what a tree says.
func objections(c *change) {
	for _, tree := range c.newTrees {
		for _, o := range tree.Objections {
			differs := func(planned *plan.Change) bool { return planned.Name == o.IfDiffers && planned.Differs }
			if o.IfDiffers != "" && !slices.ContainsFunc(c.stage.Changes, differs) {
				continue
			}
			c.report(Risk{
				Kind: finding.UpgradeFailed, Cause: o.Cause, Status: warnUnless(o.IfDiffers == ""),
				What: o.What, Details: []string{o.Detail}, Advice: o.Advice,
				on: &plan.Object{Key: o.Object, Component: tree.Component}, onlyByReading: true, identity: o.ID,
			})
		}
	}
}

// repeatedKeys finds a chart that Helm alone would install. Flux passes every chart through kustomize.
func repeatedKeys(c *change) {
	find := func(release *source.Release) (found []string) {
		if release.Tool() != source.Flux || release.Chart == nil {
			return nil
		}
		for _, d := range release.Chart.Documents {
			for _, key := range source.RepeatedKeys([]byte(d.Text)) {
				found = append(found, key+" in "+d.Template)
			}
		}
		return found
	}
	for _, planned := range c.stage.Changes {
		// If the old side has one, its Flux evidently takes them.
		if found := find(planned.New); found != nil && find(planned.Old) == nil {
			c.report(Risk{
				Kind: finding.UpgradeFailed, Cause: finding.Invalid, Component: planned.Name, Details: found,
				What: "renders a map that has a key twice, which Flux refuses", onlyByReading: true, identity: planned.Name,
			})
		}
	}
}

// unappliedObjects holds against their CRDs the objects that a run does not apply, such as HelmReleases and
// ExternalSecrets. One that the API server refuses stops all that is applied with it.
func unappliedObjects(c *change) {
	for i, tree := range c.newTrees {
		oldCRDs, crds := definitionsIn(c.before, c.oldTrees[i]), definitionsIn(c.after, tree)
		isSameCRD := map[schema.GroupKind]bool{}
		for kind, crd := range crds {
			isSameCRD[kind] = oldCRDs[kind] != nil && reflect.DeepEqual(oldCRDs[kind].Content(), crd.Content())
		}
		before := map[object.Key]*plan.Object{}
		for _, o := range c.oldTrees[i].Unapplied() {
			before[o.Key()] = &plan.Object{Object: o, Key: o.Key()}
		}
		for _, o := range tree.Unapplied() {
			kind, old := o.Key().GroupKind(), before[o.Key()]
			if crds[kind] == nil || isSameCRD[kind] && old != nil && reflect.DeepEqual(old.Content(), o.Content()) {
				continue
			}
			now := &plan.Object{Object: o, Key: o.Key(), Component: tree.Component}
			c.reportUnapplied(customUpdate{old: old, now: now, oldCRD: c.definition(oldCRDs[kind]), crd: c.definition(crds[kind])})
		}
	}
}

func (c *change) reportUnapplied(u customUpdate) {
	// The old side works somewhere, so a CRD that does not serve it is not the one that is installed there.
	if u.old != nil && u.oldCRD != nil && !u.oldCRD.version(u.old.GroupVersionKind().Version).served {
		return
	}
	for _, r := range u.risks(false) {
		r.on, r.onlyByReading = u.now, true
		c.report(r)
	}
}

// definitionsIn lets the CRDs that a run installs win over the rest of a tree's.
func definitionsIn(s *plan.State, tree *gitops.Version) map[schema.GroupKind]*plan.Object {
	crds := map[schema.GroupKind]*plan.Object{}
	for _, crd := range tree.CRDs() {
		kind, _ := crd.Defines()
		crds[kind] = &plan.Object{Object: crd, Key: crd.Key()}
	}
	maps.Copy(crds, s.Definitions)
	return crds
}
