package diff

import (
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// refusedAdoptions finds the objects that a chart's templates gain, and that exist without being that release's.
func refusedAdoptions(c *change) {
	for _, w := range c.writes {
		if w.old == nil || w.now.origin != fromTemplates || w.old.helmRelease == w.now.helmRelease || c.stage.Rollback != nil {
			continue
		}
		if c.after.releases[w.now.component].Chart.TakeOwnership {
			continue
		}
		annotations := w.old.GetAnnotations()
		if annotations["meta.helm.sh/release-namespace"]+"/"+annotations["meta.helm.sh/release-name"] == w.now.helmRelease {
			continue
		}
		// Helm looks before it runs any hook, so none can mend this.
		c.report(Risk{
			Kind: finding.UpgradeFailed, Cause: finding.NotOwned, on: w.now,
			what:   "is new in the chart's templates, and exists already without belonging to this release, so Helm refuses the upgrade",
			Advice: "first give it Helm's ownership label and annotations, or upgrade with --take-ownership",
		})
	}
}

// hookMay reports whether a component's pre-upgrade hooks have a role that lets them do this to an object.
// Charts use such a hook to delete a workload whose selector changes, and to apply their crds/.
func (c *change) hookMay(component string, o *placed, verbs ...string) bool {
	r := c.after.releases[component]
	if r == nil {
		return false
	}
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	for _, hook := range hooksOf(r) {
		runsFirst := runsAt(hook, release.HookPreUpgrade) || r.IsSyncHook(hook) && hook.Wave < 0
		if !runsFirst {
			continue
		}
		for _, role := range source.RBAC([]object.Object{hook}, r.Namespace) {
			for _, verb := range verbs {
				if rbac.Covers(role.Rules, rbac.Call{Verb: verb, Group: o.key.Group, Resource: resource.Resource, Name: o.key.Name}) {
					return true
				}
			}
		}
	}
	return false
}
