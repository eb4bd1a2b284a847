package diff

import (
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// refusedAdoptions finds the objects that a chart's templates gain, and that exist without being that release's.
func refusedAdoptions(c *change) {
	for _, w := range c.writes {
		if w.Old == nil || w.New.Origin != plan.FromTemplates || w.Old.HelmRelease == w.New.HelmRelease || c.stage.Rollback != nil {
			continue
		}
		if c.after.Releases[w.New.Component].Chart.TakeOwnership {
			continue
		}
		annotations := w.Old.GetAnnotations()
		if annotations["meta.helm.sh/release-namespace"]+"/"+annotations["meta.helm.sh/release-name"] == w.New.HelmRelease {
			continue
		}
		// Helm looks before it runs any hook, so none can mend this.
		c.report(Risk{
			Kind: finding.UpgradeFailed, Cause: finding.NotOwned, on: w.New,
			What:   "is new in the chart's templates, and exists already without belonging to this release, so Helm refuses the upgrade",
			Advice: "first give it Helm's ownership label and annotations, or upgrade with --take-ownership",
		})
	}
}

// hookMay reports whether a component's pre-upgrade hooks have a role that lets them do this to an object.
// Charts use such a hook to delete a workload whose selector changes, and to apply their crds/.
func (c *change) hookMay(component string, o *plan.Object, verbs ...string) bool {
	r := c.after.Releases[component]
	if r == nil {
		return false
	}
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	for _, hook := range r.Hooks() {
		runsFirst := source.RunsAt(hook, release.HookPreUpgrade) || r.Handling(hook).Hook && hook.Wave < 0
		if !runsFirst {
			continue
		}
		for _, role := range source.RBAC([]object.Object{hook}, r.Namespace) {
			for _, verb := range verbs {
				if rbac.Covers(role.Rules, rbac.Call{Verb: verb, Group: o.Key.Group, Resource: resource.Resource, Name: o.Key.Name}) {
					return true
				}
			}
		}
	}
	return false
}
