package diff

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// customObjects holds each custom object against the CRD that the cluster will have, and reports what is new.
func customObjects(c *change) {
	skipped := map[string]*plan.Object{}
	for _, release := range c.stage.Releases {
		for _, crd := range c.skippedCRDs(release) {
			skipped[c.definition(crd).defines.String()] = crd
		}
	}
	for _, o := range c.after.Where(func(o *plan.Object) bool { return !object.IsBuiltIn(o.Object) }) {
		u := customUpdate{
			old: c.before.Objects[o.Key], now: o,
			oldCRD: c.definition(c.before.Definitions[o.Key.GroupKind()]), crd: c.definition(c.after.Definitions[o.Key.GroupKind()]),
		}
		if u.old == u.now && u.oldCRD == u.crd {
			continue
		}
		inChart := skipped[o.Key.GroupKind().String()]
		for _, r := range u.risks(c.lacksCRD(inChart)) {
			if inChart != nil {
				r.Advice = adviceForCRDs(c.after.Releases[inChart.Component])
			}
			if inChart != nil && r.Status == "" && c.hookMay(inChart.Component, inChart, "patch", "update") {
				r.Status, r.What = finding.Warning, r.What+", unless a hook applies the CRD first"
			}
			r.on = o
			c.report(r)
		}
	}
}

// lacksCRD reports whether a CRD is in a crds/ that was installed before the step, and has come too late for that.
func (c *change) lacksCRD(inChart *plan.Object) bool {
	if inChart == nil || c.after.Objects[inChart.Key] != nil {
		return false
	}
	old := c.before.Releases[inChart.Component]
	return old != nil && old.Chart != nil && len(old.Chart.SkippedCRDs) == 0
}

// customUpdate is a custom object and its CRD, before and after a step. All but now may be nil.
type customUpdate struct {
	old, now    *plan.Object
	oldCRD, crd *definition
}

func (u customUpdate) risks(lacksCRD bool) (risks []Risk) {
	version := u.now.GroupVersionKind().Version
	switch {
	case lacksCRD:
		return []Risk{{Kind: finding.UpgradeFailed, Cause: finding.StaleCRD, What: "is of a kind whose CRD is not installed, so it cannot be applied"}}
	case u.crd == nil:
		return nil
	case !u.crd.version(version).served:
		return []Risk{{
			Kind: finding.RemovedAPI, Details: []string{u.now.GetAPIVersion()},
			What: "is written in a version that its CRD does not serve, so applying it fails",
		}}
	}
	if dropped := u.droppedFields(); len(dropped) > 0 {
		risks = append(risks, Risk{
			Kind: finding.Lost, Cause: finding.FieldDropped, Details: dropped,
			What: "has " + words.Plural(len(dropped), "field") + " that its CRD lacks, which the API server drops or refuses",
		})
	}
	changed, unchanged := u.violations()
	if changed != nil {
		risks = append(risks, Risk{
			Kind: finding.UpgradeFailed, Cause: finding.Invalid, Details: changed, What: "does not fit its CRD's schema, so the API server refuses it",
		})
	}
	if unchanged != nil {
		risks = append(risks, Risk{
			Kind: finding.APIError, Cause: finding.Unwritable, Status: finding.Warning, Details: unchanged,
			What: "no longer fits its CRD's schema. It may stay as it is, but could not be created again",
		})
	}
	return risks
}

func (u customUpdate) droppedFields() []string {
	dropped := u.crd.schemas().Unknown(u.now.Unstructured)
	if len(dropped) == 0 || u.old == nil || u.oldCRD == nil {
		return dropped
	}
	already := u.oldCRD.schemas().Unknown(u.old.Unstructured)
	return slices.DeleteFunc(dropped, func(path string) bool { return slices.Contains(already, path) })
}

// violations sets apart those of values that the step leaves alone, which the API server lets an update keep.
func (u customUpdate) violations() (changed, unchanged []string) {
	now := u.crd.schemas().Violations(u.now.Unstructured)
	for _, v := range now {
		switch {
		case u.old == nil || !slices.ContainsFunc(u.crd.schemas().Violations(u.old.Unstructured), v.Same):
			changed = append(changed, v.Message)
		case u.oldCRD == nil || !slices.ContainsFunc(u.oldCRD.schemas().Violations(u.old.Unstructured), v.Same):
			unchanged = append(unchanged, v.Message)
		}
	}
	return changed, unchanged
}
