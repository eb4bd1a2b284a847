package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

const (
	// Two managers, so that an apply step can set some fields of a component's object and leave the rest.
	componentManager = "rehearse"
	stepManager      = "rehearse-step"
	// A third, so that making a namespace takes no label from one that exists.
	namespaceManager = "rehearse-namespace"

	// notServedYetLimit is how long an operator may take to add its CRDs, or a webhook to start.
	notServedYetLimit = 90 * time.Second
	pollInterval      = 200 * time.Millisecond
)

// await polls until nothing is pending. When the context ends, its error says what still was.
func await(ctx context.Context, pending func() (string, error)) error {
	last := "an answer from the API server"
	for again := time.Tick(pollInterval); ; {
		what, err := pending()
		if ctx.Err() == nil && (err != nil || what == "") {
			return err
		}
		if ctx.Err() == nil { // a poll that the deadline cut short knows less than the one before
			last = what
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for %s", context.Cause(ctx), last)
		case <-again:
		}
	}
}

// rank puts namespaces and CRDs first, then follows Helm's order. Admission comes last:
// it could otherwise refuse the very objects that its own server needs.
func rank(o object.Object) int {
	switch kind := o.GetKind(); {
	case kind == "Namespace":
		return -2
	case kind == "CustomResourceDefinition":
		return -1
	case o.GroupVersionKind().Group == "admissionregistration.k8s.io":
		return len(releaseutil.InstallOrder) + 1
	case slices.Contains(releaseutil.InstallOrder, kind):
		return slices.Index(releaseutil.InstallOrder, kind)
	}
	return len(releaseutil.InstallOrder)
}

func byRank(objects []object.Object) []object.Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b object.Object) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(rank(a), rank(b)))
	})
}

func namespaceObject(name string) object.Object {
	o := object.Object{Unstructured: &unstructured.Unstructured{}}
	o.SetAPIVersion("v1")
	o.SetKind("Namespace")
	o.SetName(name)
	return o
}

// Apply is an apply step. What it applies is never pruned.
func (in *Installer) Apply(ctx context.Context, objects []object.Object) error {
	err := in.apply(ctx, objects, metav1.NamespaceDefault, stepManager)
	placed := in.placed(objects, "")
	in.applied = object.Overlay(in.applied, placed)
	in.undelete(placed)
	return err
}

// MakeNamespaces creates those that the objects are in.
func (in *Installer) MakeNamespaces(ctx context.Context, objects []object.Object) error {
	made := map[string]bool{"": true}
	for _, o := range objects {
		if !made[o.GetNamespace()] {
			made[o.GetNamespace()] = true
			if err := in.applyOne(ctx, namespaceObject(o.GetNamespace()), "", sender{manager: namespaceManager}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Installer) apply(ctx context.Context, objects []object.Object, namespace, manager string) error {
	if namespace != metav1.NamespaceDefault {
		if err := in.applyOne(ctx, namespaceObject(namespace), "", sender{manager: namespaceManager}); err != nil {
			return err
		}
	}
	for _, o := range byRank(objects) {
		if err := in.applyOne(ctx, o.Copy(), namespace, sender{manager: manager}); err != nil {
			return err
		}
	}
	return nil
}

func (in *Installer) applyOne(ctx context.Context, o object.Object, namespace string, by sender) error {
	source.PreferLoaded(o, in.Loaded)
	// What "kubectl get -o yaml" leaves in a file, and the server would refuse.
	o.SetResourceVersion("")
	o.SetUID("")
	o.SetManagedFields(nil)
	if _, aggregated := o.Object["aggregationRule"]; aggregated && o.GetKind() == "ClusterRole" {
		delete(o.Object, "rules") // applying "rules: []" would revoke them all until the controller notices
	}
	giveUp := time.Now().Add(notServedYetLimit)
	err := await(ctx, func() (string, error) {
		client, err := in.client(o, namespace)
		if err == nil {
			err = by.send(ctx, client, o.Unstructured)
		}
		if err == nil || !notServedYet(o, err) || time.Now().After(giveUp) {
			return "", err
		}
		in.mapper.Reset()
		return "its API: " + err.Error(), nil
	})
	if err != nil && o.From.File != "" {
		return fmt.Errorf("applying %s (%s)\n%w", o, o.From.Where(), err)
	} else if err != nil {
		return fmt.Errorf("applying %s\n%w", o, err)
	}
	return nil
}

// notServedYet tells the refusals that end by themselves. A version that Kubernetes has removed is not one.
func notServedYet(o object.Object, err error) bool {
	if meta.IsNoMatchError(err) {
		return !object.IsBuiltIn(o)
	}
	return apierrors.IsServiceUnavailable(err) ||
		apierrors.IsInternalError(err) && strings.Contains(err.Error(), "webhook") ||
		apierrors.IsForbidden(err) && o.GetKind() == "Pod" && strings.Contains(err.Error(), "error looking up service account")
}

// awaitCRDs is for Helm, which does not wait for a kind to be served.
func (in *Installer) awaitCRDs(ctx context.Context, crds []object.Object) error {
	for _, crd := range crds {
		if crd.GetKind() != "CustomResourceDefinition" {
			continue
		}
		if err := await(ctx, func() (string, error) {
			found, err := in.live(ctx, crd)
			if err != nil {
				return "", err
			} else if found != nil {
				if status, _ := condition(found, "Established"); status == "True" {
					return "", nil
				}
			}
			return crd.String() + " to be established", nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// prune deletes what the plan says. Only the API server knows the scope of a kind whose CRD an operator adds, so an
// object may still turn out to be one that a component has.
func (in *Installer) prune(ctx context.Context, change *plan.Change) error {
	old := in.placed(change.Prunes(), cmp.Or(change.Old, change.New).Namespace)
	if len(old) == 0 {
		return nil
	}
	kept := map[object.Key]bool{}
	for _, c := range in.installed {
		for _, o := range c.objects {
			kept[o.Key()] = true
		}
	}
	return in.remove(ctx, slices.DeleteFunc(old, func(o object.Object) bool { return kept[o.Key()] }))
}

// remove goes in the reverse order of installation and waits for each object, so that no pod
// outlives its permissions and is denied through our doing.
func (in *Installer) remove(ctx context.Context, objects []object.Object) error {
	for _, o := range slices.Backward(byRank(objects)) {
		found, err := in.live(ctx, o)
		if err != nil {
			return err
		} else if found == nil {
			continue
		}
		propagation := metav1.DeletePropagationBackground
		if rollsOut(o) || o.GetKind() == "Job" {
			propagation = metav1.DeletePropagationForeground
		}
		client, err := in.existing(o)
		if err == nil {
			err = client.Delete(ctx, o.GetName(), metav1.DeleteOptions{PropagationPolicy: &propagation})
		}
		if err == nil {
			err = await(ctx, func() (string, error) {
				now, err := in.live(ctx, o)
				if now == nil || now.GetUID() != found.GetUID() {
					return "", err
				}
				return fmt.Sprintf("it to go (finalizers: %s)", strings.Join(now.GetFinalizers(), ", ")), nil
			})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s\n%w", o, err)
		}
	}
	return nil
}
