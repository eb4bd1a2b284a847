package diff

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// unservedAPIs finds the objects that are written in an API that the step's Kubernetes lacks.
func unservedAPIs(c *change) {
	sent := map[*placed]bool{}
	for _, w := range c.writes {
		sent[w.now] = true
		if err := c.checkServed(c.after.kubernetes, w.now); err != nil {
			c.report(Risk{
				Kind: finding.RemovedAPI, on: w.now, Details: []string{err.Error()},
				what: "is written in an API that Kubernetes does not serve, so applying it fails",
			})
		}
	}
	for _, o := range c.after.where(func(o *placed) bool { return !sent[o] && o.origin != fromHook }) {
		err := c.checkServed(c.after.kubernetes, o)
		if err != nil && c.checkServed(c.before.kubernetes, o) == nil {
			c.report(Risk{
				Kind: finding.RemovedAPI, Status: finding.Warning, on: o, Details: []string{err.Error()},
				what:   "is written in an API that this upgrade of Kubernetes removes, so it cannot be applied again",
				Advice: "move it to the new API before the upgrade",
			})
		}
	}
	for _, release := range c.stage.Releases {
		unreadableRelease(c, release)
	}
}

func (c *change) checkServed(version kindspec.Version, o *placed) error {
	return source.Kubernetes{Version: version.String(), OptIn: c.optIn}.CheckServed(o.GetAPIVersion(), o.GetKind())
}

// unreadableRelease finds an upgrade that Helm refuses because it cannot read the manifest that it stored the last time.
func unreadableRelease(c *change, next *source.Release) {
	old := c.before.releases[next.Name]
	if old == nil || old.Chart == nil || helmRelease(old) != helmRelease(next) {
		return
	}
	// If the old side could not have been installed on its Kubernetes, that is only the wrong version to compare at.
	r := Risk{
		Kind: finding.UpgradeFailed, Cause: finding.StoredManifest, Status: finding.Warning, Component: next.Name,
		what:   "has APIs in its old version that Kubernetes does not serve, and Helm cannot upgrade from such a release",
		Advice: "upgrade it before Kubernetes, or mend the stored release with helm mapkubeapis",
	}
	for _, key := range c.before.owned[next.Name] {
		o := c.before.objects[key]
		if o == nil || c.checkServed(c.after.kubernetes, o) == nil {
			continue
		}
		r.Details = append(r.Details, o.GetAPIVersion()+" "+o.key.String())
		if c.checkServed(o.sentTo, o) == nil {
			r.Status = ""
		}
	}
	if r.Details != nil {
		c.report(r)
	}
}
