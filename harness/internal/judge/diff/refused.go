package diff

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// refusedObjects finds the objects that the API server refuses, when they are sent as their tool sends them.
func refusedObjects(c *change) {
	for _, w := range c.writes {
		if w.Verb == plan.Resend {
			continue
		}
		c.reportNew(w, invalidLabels, Risk{What: "has a label that is not valid, so the API server refuses it"})
		switch w.New.Method {
		case source.ServerSide:
			r := Risk{What: "is refused by server-side apply", Advice: c.adviceForServerSide(w.New)}
			c.reportNew(w, schemaFaults, r)
			c.leftoverStrategy(w, r)
		case source.ClientSide:
			c.reportNew(w, annotationTooLong, Risk{
				What:   "is too large for client-side apply, which copies it into an annotation",
				Advice: "add the sync option ServerSideApply=true",
			})
		}
	}
}

// reportNew tells the faults that a step brings from those that the old object had when it was sent the same way.
func (c *change) reportNew(w plan.ObjectChange, find func(*plan.Object) []string, r Risk) {
	if r.Details = find(w.New); r.Details == nil {
		return
	}
	if w.Old != nil && w.Old.Method == w.New.Method {
		known := find(w.Old)
		if !slices.ContainsFunc(r.Details, func(fault string) bool { return !slices.Contains(known, fault) }) {
			r.Status = finding.Preexisting
		}
	}
	r.Kind, r.Cause, r.on = finding.UpgradeFailed, finding.Invalid, w.New
	c.report(r)
}

func (c *change) adviceForServerSide(o *plan.Object) string {
	if release := c.after.Releases[o.Component]; release != nil && release.Chart != nil {
		return "if Helm 3 or a Flux before 2.8 installed your release, use --helm 3"
	}
	return ""
}

func invalidLabels(o *plan.Object) (faults []string) {
	for _, path := range []string{"metadata.labels", "spec.template.metadata.labels"} {
		labels := o.Texts(path)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			isOwn := path == "metadata.labels" || object.IsWorkload(o.Object)
			if isOwn && (validation.IsQualifiedName(key) != nil || validation.IsValidLabelValue(labels[key]) != nil) {
				faults = append(faults, path+"."+key)
			}
		}
	}
	return faults
}

// builtInSchemas are those that the API server's field manager reads an applied object with.
var builtInSchemas = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// schemaFaults gives unknown fields, values of the wrong type, and names that a list has twice.
func schemaFaults(o *plan.Object) (faults []string) {
	if !scheme.Scheme.Recognizes(o.GroupVersionKind()) || o.Is(object.CRDKind) { // Helm adds CRDs to the scheme
		return nil
	}
	_, err := builtInSchemas().ObjectToTyped(o.Unstructured)
	all, _ := errors.AsType[typed.ValidationErrors](err)
	for _, fault := range all {
		// The rest quotes the value.
		message, _, _ := strings.Cut(fault.ErrorMessage, ", got ")
		faults = append(faults, strings.TrimPrefix(fault.Path, ".")+": "+message)
	}
	slices.Sort(faults)
	return faults
}

// leftoverStrategy finds a move to Recreate. Server-side apply removes only the fields that were once applied, so it
// leaves the rollingUpdate that the API server filled in.
func (c *change) leftoverStrategy(w plan.ObjectChange, r Risk) {
	const strategy = "spec.strategy.type"
	if w.Old == nil || !w.New.Is("Deployment.apps") || w.New.Text(strategy) != "Recreate" || w.Old.Text(strategy) == "Recreate" {
		return
	}
	release := cmp.Or(c.after.Releases[w.New.Component], &source.Release{})
	wasApplied := w.Old.Field("spec.strategy.rollingUpdate") != nil
	if !wasApplied && w.Old.Method == source.ServerSide && !release.Handling(w.New.Object).Force {
		r.Kind, r.Cause, r.on = finding.UpgradeFailed, finding.Invalid, w.New
		r.Details = []string{"spec.strategy.rollingUpdate keeps its defaults, which type Recreate forbids"}
		r.Advice = "first deploy a version that sets rollingUpdate.maxSurge, and then the one with Recreate"
		c.report(r)
	}
}

func annotationTooLong(o *plan.Object) []string {
	copied, _ := o.MarshalJSON() // it came from JSON
	annotations := map[string]string{corev1.LastAppliedConfigAnnotation: string(copied)}
	maps.Copy(annotations, o.Texts("metadata.annotations"))
	if apivalidation.ValidateAnnotationsSize(annotations) == nil {
		return nil
	}
	return []string{fmt.Sprintf("metadata.annotations may have at most %d bytes", apivalidation.TotalAnnotationSizeLimitB)}
}
