package action

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/live"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

var (
	// actsOnOthers matches the kinds, as Kind.group, whose second object would take over or change what the first has.
	actsOnOthers = regexp.MustCompile(`^\w*(Restore|Upgrade|Migration|Chaos)\w*\.|` +
		`[.](fluxcd\.io|argoproj\.io|cluster\.x-k8s\.io|crossplane\.io|upbound\.io|cattle\.io|karpenter\.sh)$`)
	// targetFields name a workload that an object scales or rolls out.
	targetFields = []string{"spec.targetRef", "spec.scaleTargetRef", "spec.workloadRef"}
	// singletonNames are those that operators require of the one object that configures them.
	singletonNames = []string{"default", "cluster", "instance"}
)

// copyExercises gives one for each custom kind of which the scenario has objects.
func (e *Env) copyExercises() (exercises []exercise) {
	var kinds []schema.GroupKind
	originals, declared := map[schema.GroupKind][]object.Object{}, map[evidence.Ref]bool{}
	for _, d := range e.Installer.Declared() {
		kind := d.GroupVersionKind().GroupKind()
		declared[d.Ref()] = true
		if d.BuiltIn || d.Skipped || !object.IsCustom(d.Object) {
			continue
		}
		if originals[kind] == nil {
			kinds = append(kinds, kind)
		}
		originals[kind] = append(originals[kind], d.Object)
	}
	for i, kind := range kinds {
		earlier := e.Run.Copies(originals[kind][0].Key(), e.Step.Index)
		first, wasReady := e.Run.ReadyCopy(originals[kind][0].Key(), e.Step.Index)
		if len(earlier) > 0 && (!wasReady || first.Disturbed) {
			continue
		}
		copier := live.Copier{
			Clients: e.Clients, Name: fmt.Sprintf("%s%d-%d", evidence.CopyPrefix, e.Step.Index, i),
			Originals: originals[kind], Declared: declared, Refuse: whyNotToCopy,
			// The first copy costs a healthy run no time, unless it has pods that are starting.
			Least: e.Limits.Settle / 2, Most: min(e.Timeout, timing.Recovery(e.Limits.Settle)),
		}
		if wasReady {
			// Another object of the kind might never have turned Ready as a copy.
			copier.Originals = slices.DeleteFunc(copier.Originals, func(o object.Object) bool { return o.Key() != first.Of })
			copier.Most = min(e.Timeout, max(copier.Most, 3*first.Waited.Round(time.Second)))
			copier.Least = copier.Most
		}
		exercises = append(exercises, copier.Run)
	}
	return exercises
}

// whyNotToCopy is empty if a second object with the same spec is likely to do no harm.
func whyNotToCopy(o object.Object) string {
	hasField := func(path string) bool { return o.Field(path) != nil }
	switch {
	case actsOnOthers.MatchString(o.GroupVersionKind().GroupKind().String()), slices.ContainsFunc(targetFields, hasField):
		return "a copy would act on what its original manages"
	case o.GetNamespace() == "" && slices.Contains(singletonNames, o.GetName()):
		return "a cluster has only one"
	}
	return ""
}
