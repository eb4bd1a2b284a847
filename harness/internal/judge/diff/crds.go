package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/crdschema"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// changedCRDs finds the versions and fields that a CRD loses. customObjects says which known objects that harms.
func changedCRDs(c *change) {
	// Most releases tighten some rule of most of their CRDs, so those make one warning a component.
	tightened := map[string][]string{}
	compare := func(old, now *definition, applied bool) {
		for _, rule := range c.compareCRD(old, now, applied) {
			tightened[now.Component] = append(tightened[now.Component], now.defines.Kind+" "+rule)
		}
	}
	for _, w := range c.writes {
		if c.definition(w.New) != nil && w.Old != nil {
			compare(c.definition(w.Old), c.definition(w.New), true)
		}
	}
	for _, release := range c.stage.Releases {
		for _, skipped := range c.skippedCRDs(release) {
			if live := c.after.Objects[skipped.Key]; live != nil {
				compare(c.definition(live), c.definition(skipped), false)
			}
		}
	}
	for _, component := range slices.Sorted(maps.Keys(tightened)) {
		rules := tightened[component]
		c.report(Risk{
			Kind: finding.APIError, Cause: finding.Tightened, Status: finding.Warning,
			Component: cmp.Or(component, AppliedObjects), Details: rules,
			What: "tightens " + words.Plural(len(rules), "rule") + " in its CRDs, which objects that exist may not meet",
		})
	}
}

// compareCRD reports what a CRD loses, and gives the rules that it tightens.
// It only warns of a CRD that the step does not apply, since sooner or later somebody must.
func (c *change) compareCRD(old, now *definition, applied bool) (tightened []string) {
	report := func(r Risk) {
		if !applied {
			r.Status, r.What = finding.Warning, "in crds/, once it is applied, "+r.What
		}
		r.on = now.Object
		c.report(r)
	}
	var unserved, dropped []string
	for _, was := range old.versions {
		switch is := now.version(was.name); {
		case is.name == "" && was.stored:
			report(Risk{
				Kind: finding.UpgradeFailed, Cause: finding.StoredVersion, Details: []string{was.name},
				What:   "loses the version that its objects are stored in, so the API server refuses the update",
				Advice: "first store them in a version that stays, and take this one out of the CRD's status.storedVersions",
			})
		case is.name == "":
			unserved = append(unserved, was.name+" is removed, which the API server refuses while status.storedVersions lists it")
		case was.served && !is.served:
			unserved = append(unserved, was.name+" is no longer served")
		case was.served:
			narrowed := crdschema.Narrowed(was.schema, is.schema)
			if was.hasStatus && !is.hasStatus {
				narrowed.Dropped = append(narrowed.Dropped, "the status subresource")
			}
			dropped = append(dropped, prefixed(was.name+": ", narrowed.Dropped)...)
			tightened = append(tightened, prefixed(was.name+": ", narrowed.Tightened)...)
		}
	}
	if unserved != nil {
		report(Risk{Kind: finding.RemovedAPI, Status: finding.Warning, What: "loses " + words.Plural(len(unserved), "version"), Details: unserved})
	}
	if dropped != nil {
		report(Risk{
			Kind: finding.Lost, Cause: finding.FieldDropped, Status: finding.Warning, Details: dropped,
			What: "drops " + words.Plural(len(dropped), "field"),
		})
	}
	return tightened
}

func (c *change) skippedCRDs(release *source.Release) (skipped []*plan.Object) {
	if release.Chart == nil || release.Transient || release.Rollback {
		return nil
	}
	for _, rendered := range release.Chart.SkippedCRDs {
		o := c.after.Place(release, rendered, plan.FromCRDsFolder)
		if o.Is(object.CRDKind) {
			skipped = append(skipped, o)
		}
	}
	return skipped
}

// staleCRDs finds the CRDs in a chart's crds/ that the cluster will lack, or have an older form of.
func staleCRDs(c *change) {
	for _, release := range c.stage.Releases {
		var stale []string
		byHook := true
		for _, skipped := range c.skippedCRDs(release) {
			if why := c.staleness(release, skipped); why != "" {
				stale = append(stale, skipped.Key.Name+" "+why)
				byHook = byHook && c.hookMay(release.Name, skipped, "patch", "update")
			}
		}
		if stale == nil {
			continue
		}
		r := Risk{
			Kind: finding.APIError, Cause: finding.StaleCRD, Status: finding.Warning, Component: release.Name, Details: stale,
			What:   fmt.Sprintf("is left with %s, since Helm does not upgrade crds/", words.Plural(len(stale), "stale CRD")),
			Advice: adviceForCRDs(release),
		}
		if byHook {
			r.What += ", unless its hook applies them"
		}
		c.report(r)
	}
}

func adviceForCRDs(release *source.Release) string {
	if release.Tool() == source.Flux {
		return "set upgrade.crds to CreateReplace in the HelmRelease"
	}
	return "apply the chart's crds/ before the upgrade"
}

// staleness is empty for a CRD that is as the chart has it.
func (c *change) staleness(release *source.Release, skipped *plan.Object) string {
	live := c.after.Objects[skipped.Key]
	if live == nil {
		// A release that has always skipped its crds/ has them from somewhere that is not in sight.
		for _, old := range c.skippedBefore(release.Name) {
			if old.Key == skipped.Key {
				live = old
			}
		}
	}
	switch {
	case live == nil && c.before.Objects[skipped.Key] != nil:
		return "" // the step deletes it, which is a risk of its own
	case live == nil && c.before.Releases[release.Name] == nil:
		return "" // a first install that skips its crds/ has them from elsewhere
	case live == nil:
		return "is not installed"
	case sameSchemas(live.Field("spec.versions"), skipped.Field("spec.versions")):
		return ""
	}
	return "stays as it was"
}

func (c *change) skippedBefore(component string) []*plan.Object {
	if old := c.before.Releases[component]; old != nil {
		return c.skippedCRDs(old)
	}
	return nil
}

// sameSchemas ignores descriptions, which change in most releases and do nothing.
func sameSchemas(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, sameSchemas)
	case map[string]any:
		b, isMap := b.(map[string]any)
		return isMap && maps.EqualFunc(withoutDescription(a), withoutDescription(b), sameSchemas)
	}
	return reflect.DeepEqual(a, b)
}

func withoutDescription(schema map[string]any) map[string]any {
	if _, isText := schema["description"].(string); isText { // a map is a field of that name
		schema = maps.Clone(schema)
		delete(schema, "description")
	}
	return schema
}

func prefixed(prefix string, lines []string) (out []string) {
	for _, line := range lines {
		out = append(out, prefix+line)
	}
	return out
}
