package diff

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// unservedAPIs finds the objects that are written in an API that the step's Kubernetes lacks.
func unservedAPIs(c *change) {
	sent := map[*plan.Object]bool{}
	for _, w := range c.writes {
		sent[w.New] = true
		if err := c.checkServed(c.after.Kubernetes, w.New); err != nil {
			c.report(Risk{
				Kind: finding.RemovedAPI, on: w.New, Details: []string{err.Error()},
				What:   "is written in an API that Kubernetes does not serve, so applying it fails",
				Advice: source.OtherKubernetes,
			})
		}
	}
	for _, o := range c.after.Where(func(o *plan.Object) bool { return !sent[o] && o.Origin != plan.FromHook }) {
		err := c.checkServed(c.after.Kubernetes, o)
		if err != nil && c.checkServed(c.before.Kubernetes, o) == nil {
			c.report(Risk{
				Kind: finding.RemovedAPI, Status: finding.Warning, on: o, Details: []string{err.Error()},
				What:   "is written in an API that this upgrade of Kubernetes removes, so it cannot be applied again",
				Advice: "move it to the new API before the upgrade",
			})
		}
	}
	for _, planned := range c.stage.Changes {
		if planned.Action == plan.Upgrade && planned.New.Chart != nil {
			unreadableRelease(c, planned.New)
		}
	}
}

func (c *change) checkServed(version kindspec.Version, o *plan.Object) error {
	return source.Kubernetes{Version: version.String(), OptIn: c.optIn}.CheckServed(o.GetAPIVersion(), o.GetKind())
}

// unreadableRelease finds an upgrade that Helm refuses because it cannot read the manifest that it stored the last time.
func unreadableRelease(c *change, next *source.Release) {
	// If the old side could not have been installed on its Kubernetes, that is only the wrong version to compare at.
	r := Risk{
		Kind: finding.UpgradeFailed, Cause: finding.StoredManifest, Status: finding.Warning, Component: next.Name,
		What:   "has APIs in its old version that Kubernetes does not serve, and Helm cannot upgrade from such a release",
		Advice: "upgrade it before Kubernetes, or fix the stored release with helm mapkubeapis",
	}
	for _, key := range c.before.Owned[next.Name] {
		o := c.before.Objects[key]
		if o == nil || c.checkServed(c.after.Kubernetes, o) == nil {
			continue
		}
		r.Details = append(r.Details, o.GetAPIVersion()+" "+o.Key.String())
		if c.checkServed(o.SentTo, o) == nil {
			r.Status = ""
		}
	}
	if r.Details != nil {
		c.report(r)
	}
}
