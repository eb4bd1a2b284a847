package suite

import (
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// installers are the kinds of object that tell a controller to install others.
var installers = []string{
	"Application.argoproj.io", "ApplicationSet.argoproj.io",
	"HelmRelease.helm.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io",
	"HelmRelease.helm.fluxcd.io", "ResourceSet.fluxcd.controlplane.io",
	"HelmChart.helm.cattle.io", "HelmChartConfig.helm.cattle.io",
}

// installersAt gives those among the plain objects that a plan has applied by the end of a step.
func (s *Scenario) installersAt(step int) (found []object.Object) {
	for _, release := range s.Plan.Installed(step) {
		found = append(found, release.Objects...)
	}
	for _, stage := range s.Plan.Stages[:step+1] {
		if stage.Apply != nil {
			found = append(found, stage.Objects...)
		}
	}
	found = slices.DeleteFunc(found, func(o object.Object) bool {
		return !slices.Contains(installers, o.GroupVersionKind().GroupKind().String())
	})
	return object.Overlay(nil, found)
}

// Unread names what was not rendered: the parts of a GitOps tree that cannot be read, and the objects, such as a
// HelmRelease among a scenario's manifests, that were not opened. No comparison covers those that a step changes.
// The others are among the notes.
func (s *Scenario) Unread() (changed input.Problems, notes []string) {
	changed.Gather(s.Plan.Reading.Refusal())
	notes = slices.Clone(s.Warnings)
	const advice = "to compare what it installs, give the folder that holds it as a side, or as gitops in a scenario"
	before := s.installersAt(0)
	for step := 1; step < len(s.Plan.Stages); step++ {
		after := s.installersAt(step)
		for _, o := range slices.Concat(unlike(after, before), unlike(before, after)) {
			problem := input.Problem{Pos: o.From, Message: "this change cannot be read: " + o.String() + " is not opened; " + advice}
			if !slices.ContainsFunc(changed, func(p input.Problem) bool { return p.Message == problem.Message }) {
				changed = append(changed, problem)
			}
		}
		before = after
	}
	for _, o := range unlike(before, unlike(before, s.installersAt(0))) {
		notes = append(notes, "not read: "+o.String()+" is not opened; "+advice)
	}
	return changed, notes
}

// IsPartlyRead reports whether it has anything that Unread names.
func (s *Scenario) IsPartlyRead() bool {
	reading := s.Plan.Reading
	return len(reading.Unread)+len(reading.Notes) > 0 || len(s.installersAt(len(s.Plan.Stages)-1)) > 0
}

// unlike gives the objects that the others lack, or have with another spec.
func unlike(objects, others []object.Object) []object.Object {
	specs := map[object.Key]any{}
	for _, o := range others {
		specs[o.Key()] = o.Object["spec"]
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool {
		spec, exists := specs[o.Key()]
		return exists && reflect.DeepEqual(spec, o.Object["spec"])
	})
}
