// Package install changes a cluster: it installs and upgrades components, and does the other steps' actions.
package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Installer remembers what it has installed in one cluster, so that it can upgrade and prune it.
type Installer struct {
	// Loaded images are in the nodes, and must win over a pull.
	Loaded []string

	config    *rest.Config
	dynamic   dynamic.Interface
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
	installed map[string]installed
	revisions map[string]revisions
	// applied holds the objects of the apply steps.
	applied []object.Object
	// deleted holds the keys of the objects that a delete step has named since they were last applied.
	deleted map[object.Key]bool
	// named holds what has been named for deletion since TakeNamed.
	named []evidence.Key
}

type installed struct {
	// change is the last that was begun.
	change  *plan.Change
	release *source.Release
	// objects are as they were sent, each with its namespace if it has one.
	objects []object.Object
	// sameValues: it is an upgrade of a chart that left the values as they were.
	sameValues bool
}

// New connects to a cluster.
func New(config *rest.Config) (*Installer, error) {
	config = limitCalls(config)
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	direct, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(direct)
	return &Installer{
		config: config, dynamic: client, discovery: cached,
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached), installed: map[string]installed{}, deleted: map[object.Key]bool{},
		revisions: map[string]revisions{},
	}, nil
}

// Install carries out an install, an upgrade or a reinstall, and counts the objects that it created, changed or
// removed. release is the change's new one, as this cluster renders it.
func (in *Installer) Install(ctx context.Context, change *plan.Change, release *source.Release) (changed int, err error) {
	in.mapper.Reset()
	old, upgrade := in.installed[release.Name]
	watched := slices.Concat(old.objects, in.placed(release.Objects, release.Namespace))
	if release.Chart != nil {
		watched = append(watched, release.Chart.CRDs...)
	}
	before, err := in.fingerprints(ctx, watched)
	if err != nil {
		return 0, err
	}
	if change.Action == plan.Reinstall && upgrade && old.change != change { // a second attempt is past that
		if err := in.uninstall(ctx, change.Removal); err != nil {
			return 0, err
		}
		old, upgrade = installed{}, false
	}
	if release.MakesNamespaces {
		if err := in.MakeNamespaces(ctx, release.Objects); err != nil {
			return 0, err
		}
	}
	// Until it is known better, so that a failed install still has its workloads.
	in.installed[release.Name] = installed{
		change: change, release: release, objects: object.Overlay(old.objects, in.placed(release.Objects, release.Namespace)),
	}
	objects := release.Objects
	switch {
	case release.Chart == nil && release.Deployed != nil:
		objects, err = in.sync(ctx, release)
	case release.Chart == nil:
		err = in.apply(ctx, objects, release.Namespace, componentManager)
	default:
		objects, err = in.helm(ctx, release, change.Helm, upgrade)
	}
	if err != nil {
		return 0, err
	}
	objects = in.placed(objects, release.Namespace)
	sameValues := upgrade && release.Chart != nil && release.Chart.SameValues(old.release.Chart)
	in.installed[release.Name] = installed{change, release, objects, sameValues}
	in.undelete(objects)
	if release.Chart == nil {
		if err := in.prune(ctx, change); err != nil {
			return 0, err
		}
	}
	after, err := in.fingerprints(ctx, append(watched, objects...))
	for key, fingerprint := range after {
		if before[key] != fingerprint {
			changed++
		}
	}
	if change.ChangesHelm() {
		changed++ // Helm's record of the release
	}
	return changed, err
}

// Remove carries out a removal, and counts the component's objects.
func (in *Installer) Remove(ctx context.Context, change *plan.Change) (int, error) {
	old := in.installed[change.Name].objects
	for _, o := range old {
		isRemade := func(planned plan.ObjectChange) bool { return planned.Remade && planned.Old.Key == o.Key() }
		if change.Requested && !slices.ContainsFunc(change.Objects, isRemade) {
			in.named = append(in.named, o.Key())
		}
	}
	return len(old), in.uninstall(ctx, change)
}

func (in *Installer) uninstall(ctx context.Context, removal *plan.Change) error {
	delete(in.installed, removal.Name)
	delete(in.revisions, removal.Name) // Helm's history goes with the release
	if removal.Old.Chart != nil {
		return in.helmUninstall(ctx, removal.Old)
	}
	return in.prune(ctx, removal)
}

// placed gives copies whose namespace is the one that they will have. A kind that is not served yet is left as it is.
func (in *Installer) placed(objects []object.Object, namespace string) []object.Object {
	placed := make([]object.Object, len(objects))
	for i, o := range objects {
		placed[i] = o.Copy()
		_, _ = in.client(placed[i], namespace)
	}
	return placed
}

// client also sets or clears the object's namespace, as its kind requires.
func (in *Installer) client(o object.Object, namespace string) (dynamic.ResourceInterface, error) {
	gvk := o.GroupVersionKind()
	mapping, err := in.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		o.SetNamespace("")
	} else {
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace, metav1.NamespaceDefault))
	}
	return in.dynamic.Resource(mapping.Resource).Namespace(o.GetNamespace()), nil
}

// existing reaches an object under any version that is served, since its own may have been removed.
// It gives nil if the kind is not served at all.
func (in *Installer) existing(o object.Object) (dynamic.ResourceInterface, error) {
	gvk := o.GroupVersionKind()
	mapping, err := in.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if meta.IsNoMatchError(err) {
		mapping, err = in.mapper.RESTMapping(gvk.GroupKind())
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return in.dynamic.Resource(mapping.Resource).Namespace(o.GetNamespace()), nil
}

// live gives nil for an object that does not exist.
func (in *Installer) live(ctx context.Context, o object.Object) (*unstructured.Unstructured, error) {
	client, err := in.existing(o)
	if client == nil || o.GetName() == "" {
		return nil, err
	}
	found, err := client.Get(ctx, o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", o, err)
	}
	return found, nil
}

// fingerprints sums what a user can set in each object. One that does not exist has the zero sum.
func (in *Installer) fingerprints(ctx context.Context, objects []object.Object) (map[object.Key][sha256.Size]byte, error) {
	sums := map[object.Key][sha256.Size]byte{}
	for _, o := range object.Overlay(nil, objects) {
		found, err := in.live(ctx, o)
		// A custom resource cannot be read while its conversion webhook is being replaced.
		if apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		sums[o.Key()] = [sha256.Size]byte{}
		if found != nil {
			delete(found.Object, "status")
			found.SetResourceVersion("")
			found.SetManagedFields(nil)
			data, _ := json.Marshal(found.Object) // it came from JSON
			sums[o.Key()] = sha256.Sum256(data)
		}
	}
	return sums, nil
}

// Identities maps the objects of the other components, and kube-system, to their UIDs.
func (in *Installer) Identities(ctx context.Context, except []string) (map[string]string, error) {
	in.mapper.Reset()
	objects := []object.Object{namespaceObject(metav1.NamespaceSystem)}
	for name, c := range in.installed {
		if !slices.Contains(except, name) {
			objects = append(objects, c.objects...)
		}
	}
	uids := map[string]string{}
	for _, o := range objects {
		if o.GetKind() == "Pod" || o.GetKind() == "Job" { // a drain or a time to live removes these
			continue
		}
		if found, err := in.live(ctx, o); err != nil {
			return nil, err
		} else if found != nil {
			uids[o.String()] = string(found.GetUID())
		}
	}
	return uids, nil
}

func rollsOut(o object.Object) bool {
	return o.GroupVersionKind().Group == "apps" && slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet"}, o.GetKind())
}

// Workloads gives a component's long-running workloads, with their images.
func (in *Installer) Workloads(component string) []evidence.WantedImages {
	var workloads []evidence.WantedImages
	for _, o := range in.installed[component].objects {
		if rollsOut(o) {
			workloads = append(workloads, evidence.WantedImages{Workload: o.Ref(), Images: source.Images([]object.Object{o})})
		}
	}
	return workloads
}

// Components maps each installed component to its workloads.
func (in *Installer) Components() map[string][]evidence.Ref {
	components := map[string][]evidence.Ref{}
	for name := range in.installed {
		for _, w := range in.Workloads(name) {
			components[name] = append(components[name], w.Workload)
		}
	}
	return components
}

// Hooks names a chart's hooks.
func (in *Installer) Hooks(release *source.Release) []evidence.Ref {
	var hooks []evidence.Ref
	if release.Chart != nil {
		for _, o := range in.placed(release.Chart.Hooks, release.Namespace) {
			hooks = append(hooks, o.Ref())
		}
	}
	return hooks
}
