package install

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Declared gives the objects that the scenario has at this point, in the order of their components' names,
// and then those of the apply steps. An object that a delete step has named is not among them.
func (in *Installer) Declared() (all []source.Declared) {
	at := map[object.Key]int{}
	add := func(d source.Declared) {
		i, known := at[d.Key()]
		switch {
		case in.deleted[d.Key()] || d.GetName() == "":
		case !known:
			at[d.Key()] = len(all)
			all = append(all, d)
		case d.Component == "": // an apply step may set only some fields of a component's object
			d.Object.Object = source.MergeValues(all[i].Object.Object, d.Object.Object)
			d.Component = all[i].Component
			all[i] = d
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.installed)) {
		c := in.installed[name]
		planned := map[string]object.Object{}
		for _, o := range c.release.Objects {
			planned[o.GetKind()+" "+o.GetName()] = o
		}
		objects := c.objects
		if chart := c.release.Chart; chart != nil {
			objects = slices.Concat(chart.CRDs, objects)
			for _, crd := range chart.SkippedCRDs {
				all = append(all, source.Declared{Object: crd, Component: name, Skipped: true})
			}
		}
		for _, o := range objects {
			add(source.Declared{
				Object: o, Component: name, BuiltIn: c.release.Version != "",
				Sources: c.secretSources(o, planned[o.GetKind()+" "+o.GetName()]),
			})
		}
	}
	for _, o := range in.applied {
		add(source.Declared{Object: o.Copy(), Sources: installed{}.secretSources(o, o)})
	}
	return all
}

// secretSources compares what was sent with what was planned. A chart is rendered once for each.
func (c installed) secretSources(sent, planned object.Object) map[string]evidence.SecretSource {
	sources := map[string]evidence.SecretSource{}
	for key, value := range object.SecretData(sent) {
		switch {
		case planned.Unstructured != nil && !bytes.Equal(value, object.SecretData(planned)[key]),
			c.release != nil && slices.Contains(c.release.Drawn, sent.GetName()+"/"+key):
			sources[key] = evidence.Drawn
		case c.sameValues:
			sources[key] = evidence.Defaulted
		default:
			sources[key] = evidence.Written
		}
	}
	return sources
}

// Declares reports whether a component or an apply step has an object.
func (in *Installer) Declares(ref evidence.Ref) bool {
	is := func(o object.Object) bool { return o.Ref() == ref }
	for _, c := range in.installed {
		if slices.ContainsFunc(c.objects, is) {
			return true
		}
	}
	return slices.ContainsFunc(in.applied, is)
}

// TakeNamed gives what delete steps and the removal of components have named since the last call.
func (in *Installer) TakeNamed() []evidence.Key {
	named := in.named
	in.named = nil
	return named
}

func (in *Installer) undelete(objects []object.Object) {
	for _, o := range objects {
		delete(in.deleted, o.Key())
	}
}

// DeleteWithoutWaiting asks for each object's deletion, and gives those that were still there to be asked about.
func (in *Installer) DeleteWithoutWaiting(ctx context.Context, objects []object.Object) (left []object.Object) {
	present := make([]bool, len(objects))
	var group errgroup.Group
	group.SetLimit(8)
	for i, o := range objects {
		client, err := in.existing(o)
		present[i] = err != nil
		if client != nil {
			group.Go(func() error {
				present[i] = !apierrors.IsNotFound(client.Delete(ctx, o.GetName(), metav1.DeleteOptions{}))
				return nil
			})
		}
	}
	_ = group.Wait()
	for i, o := range objects {
		if present[i] {
			left = append(left, o)
		}
	}
	return left
}
