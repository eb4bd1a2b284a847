// Package fit works out what a starting stack needs and kind lacks, and what stands in for each such thing.
//
// The old revision works somewhere, so what it needs exists there. What only a later revision needs gets no stand-in,
// since that may be the very fault. The package reads no file and no cluster, and changes none of a plan's objects:
// they are edited on their way to the cluster, so a comparison of the two sides sees them as they were written.
package fit

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Object has the namespace that it will have in the cluster.
type Object struct {
	object.Object
	// Release is the name of the release that has it.
	Release string
}

// Release says how a release may be treated. One that a Stack does not list is installed as it is.
type Release struct {
	// Namespace is created with it.
	Namespace string
	// Fitted is true if it gets stand-ins.
	Fitted bool
	// KindsOnly is true if only its CRDs and classes are installed.
	KindsOnly bool
	// NotStarted is true if it is applied with no pods.
	NotStarted bool
}

// Stack is what is to be fitted.
type Stack struct {
	// Start holds the objects of the starting stack, and Later those that the steps send.
	Start, Later []Object
	// Elsewhere holds the old revision's objects that are not installed. They too show what the real cluster has.
	Elsewhere []Object
	// Releases is by name.
	Releases map[string]Release
	Cluster  kindspec.Spec
	// MayAddNodes is false if the user has chosen the cluster's nodes.
	MayAddNodes bool
}

// Fit is all that is done to make a stack run in kind.
type Fit struct {
	// Adapted lists each stand-in once.
	Adapted []evidence.Adaptation
	// Unmet holds, by release, what only a later revision needs.
	Unmet map[string][]string

	// Cluster is the stack's, with the nodes and the features that it lacked.
	Cluster kindspec.Spec
	// Labels holds those to add to each node that runs workloads.
	Labels []map[string]string
	// Devices are the extended resources that those nodes claim to have.
	Devices []string
	// Folders are made on every node, for anyone to write to.
	Folders []string
	// Objects are created before the starting stack.
	Objects []object.Object
	// UndefinedKinds are those, as Kind.group, whose CRD is a stand-in.
	UndefinedKinds []string

	stack Stack
	// edits change an object of a fitted release in place.
	edits []func(object.Object)
	// start holds the starting stack's objects by their keys.
	start map[object.Key]Object
	// silent holds the Services of the releases that have no pods.
	silent map[object.Ref]bool
	// idle holds the custom kinds whose controllers do not run.
	idle map[schema.GroupKind]bool
}

// New fits a stack.
func New(stack Stack) *Fit {
	f := &Fit{
		stack: stack, Cluster: stack.Cluster, Unmet: map[string][]string{},
		start: map[object.Key]Object{}, silent: map[object.Ref]bool{},
	}
	f.Cluster.Kind = *stack.Cluster.Kind.DeepCopy()
	for _, o := range stack.Start {
		f.start[o.Key()] = o
	}
	for _, name := range slices.Sorted(maps.Keys(stack.Releases)) {
		if stack.Releases[name].KindsOnly {
			f.adapt("the kinds or classes of the release "+name, "its CRDs and classes, and none of its workloads")
		}
	}
	f.findSilentServices()
	f.fitKinds()
	f.fitNamespaces()
	// From here on, an object that no controller acts on needs nothing.
	f.idle = f.kindsWithNoController()
	f.fitNames()
	f.fitStorage()
	f.fitNodes()
	f.fitRequests()
	f.fitDevices()
	f.fitFeatures()
	return f
}

// Edit changes one of a release's objects in place, and reports whether it is still to be sent.
// An object that names no namespace is in the given one.
func (f *Fit) Edit(release, namespace string, o object.Object) (keep bool) {
	treatment, isListed := f.stack.Releases[release]
	if !isListed {
		return true
	}
	if treatment.Fitted {
		// The edits find an object by its key.
		written := o.GetNamespace()
		o.SetNamespace(object.Scopes(nil).Place(o, namespace).GetNamespace())
		for _, edit := range f.edits {
			edit(o)
		}
		o.SetNamespace(written)
	}
	return f.bypassSilentServices(treatment, o) && (!treatment.NotStarted || withoutPods(o))
}

// Starts reports whether a release's pods are started. It takes a nil Fit.
func (f *Fit) Starts(release string) bool { return f == nil || !f.stack.Releases[release].NotStarted }

// ReleaseOf names the listed release that has an object in the starting stack. It is empty for any other object.
func (f *Fit) ReleaseOf(ref object.Ref) string {
	for _, o := range f.stack.Start {
		if _, isListed := f.stack.Releases[o.Release]; isListed && o.Ref() == ref {
			return o.Release
		}
	}
	return ""
}

// OperatorOf names the listed release that defines a custom kind, and has pods to act on it. It may be empty.
func (f *Fit) OperatorOf(kind string) string {
	for _, crd := range f.stack.Start {
		defined, isCRD := crd.Defines()
		_, isListed := f.stack.Releases[crd.Release]
		isItsWorkload := func(o Object) bool { return o.Release == crd.Release && object.IsWorkload(o.Object) }
		if isCRD && defined.Kind == kind && isListed && slices.ContainsFunc(f.stack.Start, isItsWorkload) {
			return crd.Release
		}
	}
	return ""
}

// adapt lists a stand-in.
func (f *Fit) adapt(needs, gets string) {
	adaptation := evidence.Adaptation{Needs: evidence.UnscrubbedText(needs), Gets: evidence.UnscrubbedText(gets)}
	f.Adapted = appendNew(f.Adapted, adaptation)
}

// fitted gives the objects whose needs are to be met. A workload that is not started needs nothing.
func (f *Fit) fitted(objects []Object) []Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool {
		release := f.stack.Releases[o.Release]
		return !release.Fitted || release.NotStarted && object.IsWorkload(o.Object) ||
			f.idle[o.GroupVersionKind().GroupKind()]
	})
}

// need is something that kind lacks. It describes itself for people.
type need interface {
	comparable
	fmt.Stringer
}

// needed gives the needs that get a stand-in: those of the starting stack, and those of a later step that some other
// part of the old revision has too. The rest go to Unmet.
func needed[N need](f *Fit, read func(object.Object) []N) (needs []N) {
	for _, o := range f.fitted(f.stack.Start) {
		needs = appendNew(needs, read(o.Object)...)
	}
	var elsewhere map[N]bool
	for _, o := range f.fitted(f.stack.Later) {
		for _, n := range read(o.Object) {
			if slices.Contains(needs, n) {
				continue
			}
			if elsewhere == nil {
				elsewhere = needsOf(f.stack.Elsewhere, read)
			}
			if elsewhere[n] {
				needs = append(needs, n)
			} else {
				f.Unmet[o.Release] = appendNew(f.Unmet[o.Release], n.String())
			}
		}
	}
	return needs
}

func needsOf[N need](objects []Object, read func(object.Object) []N) map[N]bool {
	needs := map[N]bool{}
	for _, o := range objects {
		for _, n := range read(o.Object) {
			needs[n] = true
		}
	}
	return needs
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
