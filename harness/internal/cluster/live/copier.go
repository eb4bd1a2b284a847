package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

const (
	// mostOriginals is how many objects of a kind are looked at, to find one that is Ready.
	mostOriginals = 5
	// deleteAttempts bounds the race with a controller that puts its finalizer back.
	deleteAttempts = 20
)

// Copier makes a copy of a Ready custom object, waits until that is Ready too, and deletes it.
type Copier struct {
	collect.Clients
	// Name is the copy's.
	Name string
	// Originals are of one kind, as the scenario declares them. Declared holds all of the scenario's objects.
	Originals []object.Object
	Declared  map[evidence.Ref]bool
	// Refuse gives a reason not to copy an object, or an empty one.
	Refuse func(object.Object) string
	// The copy is waited for until the watch has ended, and for Least. While it has pods that are starting, it gets Most.
	Least, Most time.Duration

	resource schema.GroupVersionResource
}

// Run is not tried if no original is Ready by the end of the watch, or if the API server does not answer.
func (c Copier) Run(ctx context.Context, watched <-chan struct{}) (record evidence.Copy, tried bool) {
	original, stored := c.awaitOriginal(ctx, watched)
	if stored == nil {
		return record, false
	}
	record = evidence.Copy{Of: original.Key(), Resource: c.resource.Resource, Skipped: c.Refuse(original)}
	if record.Skipped != "" {
		return record, true
	}
	client := c.Dynamic.Resource(c.resource).Namespace(original.GetNamespace())
	outputs, err := c.outputsOf(ctx, stored)
	before, stateErr := collect.ReadState(ctx, c.Patient, nil)
	if cmp.Or(err, stateErr) != nil {
		return record, false
	}
	fresh, began := c.copyOf(original, outputs), time.Now()
	_ = wait.PollUntilContextCancel(ctx, timing.Sample, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, timing.Call)
		defer cancel()
		if !record.Created.OK() { // a webhook may lag behind its pods
			_, err := client.Create(ctx, fresh, metav1.CreateOptions{})
			if apierrors.IsAlreadyExists(err) {
				err = nil // an attempt whose answer was lost made it
			}
			record.Created = collect.AnswerOf(err)
		} else if found, err := client.Get(ctx, c.Name, metav1.GetOptions{}); err == nil {
			record.Ready, record.Status = readiness(found)
		}
		if waited := time.Since(began); !record.Ready && isClosed(watched) {
			return waited > c.Most || waited > c.Least && !c.anyPod(ctx, c.isStarting), nil
		}
		return record.Ready, nil
	})
	record.Waited = time.Since(began)
	if record.Created.OK() {
		ctx, cancel := context.WithTimeout(ctx, timing.Call)
		defer cancel()
		record.Disturbed = c.hasDisturbed(ctx, client, original, before)
		c.delete(ctx, client)
	}
	return record, true
}

// awaitOriginal also waits for the old pods to end, so that it is the new controller that gets the copy.
func (c *Copier) awaitOriginal(ctx context.Context, watched <-chan struct{}) (original object.Object, stored *unstructured.Unstructured) {
	if len(c.Originals) == 0 {
		return original, nil
	}
	isEnding := func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil && !evidence.IsOfCopy(pod.Name) }
	_ = wait.PollUntilContextCancel(ctx, 2*timing.Sample, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, timing.Call)
		defer cancel()
		isLast := isClosed(watched)
		stored = nil
		if !c.findResource() {
			return isLast, nil
		}
		for _, o := range c.Originals[:min(mostOriginals, len(c.Originals))] {
			found, err := c.Dynamic.Resource(c.resource).Namespace(o.GetNamespace()).Get(ctx, o.GetName(), metav1.GetOptions{})
			if err != nil {
				continue
			}
			if ready, _ := readiness(found); ready {
				original, stored = o, found
				return isLast || !c.anyPod(ctx, isEnding), nil
			}
		}
		return isLast, nil
	})
	return original, stored
}

func (c *Copier) findResource() bool {
	kind := c.Originals[0].GroupVersionKind()
	if c.resource.Empty() {
		list, err := c.Quick.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
		if err != nil {
			return false
		}
		for _, r := range list.APIResources {
			if r.Kind == kind.Kind && !strings.Contains(r.Name, "/") {
				c.resource = kind.GroupVersion().WithResource(r.Name)
			}
		}
	}
	return !c.resource.Empty()
}

// readyPhases are what controllers that set no condition say of an object that works.
var readyPhases = []string{"ready", "running", "active", "available", "healthy", "succeeded", "completed", "synced"}

// readiness also gives what an object says of itself.
func readiness(o *unstructured.Unstructured) (ready bool, status evidence.UnscrubbedText) {
	for _, wanted := range []string{"Ready", "Available"} {
		for _, c := range object.Maps(o.Object, "status", "conditions") {
			if c["type"] == wanted {
				text := fmt.Sprintf("%s=%v: %v: %v", wanted, c["status"], cmp.Or(c["reason"], ""), cmp.Or(c["message"], ""))
				return c["status"] == "True", evidence.UnscrubbedText(strings.TrimRight(text, ": "))
			}
		}
	}
	for _, field := range []string{"phase", "state"} {
		if phase, _, _ := unstructured.NestedString(o.Object, "status", field); phase != "" {
			return slices.Contains(readyPhases, strings.ToLower(phase)), evidence.UnscrubbedText(field + ": " + phase)
		}
	}
	return false, ""
}

// outputResources are those that a spec often names for its controller to make.
var outputResources = []schema.GroupVersionResource{
	{Version: "v1", Resource: "secrets"}, {Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "services"},
	{Group: "apps", Version: "v1", Resource: "deployments"}, {Group: "apps", Version: "v1", Resource: "statefulsets"},
}

// outputsOf names the objects that were made for an object: it owns them, or they carry its name.
func (c Copier) outputsOf(ctx context.Context, o *unstructured.Unstructured) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timing.Call)
	defer cancel()
	for _, resource := range outputResources {
		list, err := c.Dynamic.Resource(resource).Namespace(o.GetNamespace()).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			owned := slices.ContainsFunc(item.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == o.GetUID() })
			marks := slices.AppendSeq(slices.Collect(maps.Values(item.GetLabels())), maps.Values(item.GetAnnotations()))
			isDeclared := c.Declared[evidence.Ref{Kind: item.GetKind(), Namespace: item.GetNamespace(), Name: item.GetName()}]
			// What an object uses may carry its name too, but is then older than it.
			isNewer := !item.GetCreationTimestamp().Time.Before(o.GetCreationTimestamp().Time)
			if owned || !isDeclared && isNewer && slices.Contains(marks, o.GetName()) {
				names = append(names, item.GetName())
			}
		}
	}
	return names, nil
}

// copyOf gives the copy outputs of its own, as a Certificate needs its own Secret. It shares all that the original only uses.
func (c Copier) copyOf(original object.Object, outputs []string) *unstructured.Unstructured {
	var rename func(value any) any
	rename = func(value any) any {
		switch v := value.(type) {
		case string:
			if i := slices.Index(outputs, v); i >= 0 {
				return fmt.Sprintf("%s-%d", c.Name, i)
			}
		case []any:
			for i := range v {
				v[i] = rename(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = rename(v[key])
			}
		}
		return value
	}
	fresh := original.DeepCopy()
	delete(fresh.Object, "metadata")
	delete(fresh.Object, "status")
	if spec, has := fresh.Object["spec"]; has {
		fresh.Object["spec"] = rename(spec)
	}
	fresh.SetName(c.Name)
	fresh.SetNamespace(original.GetNamespace())
	fresh.SetLabels(original.GetLabels())
	fresh.SetAnnotations(original.GetAnnotations())
	return fresh
}

func (c Copier) anyPod(ctx context.Context, test func(corev1.Pod) bool) bool {
	pods, err := c.Patient.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(pods.Items, test)
}

// isStarting reports whether a pod is the copy's, and is on its way: it has a node, and has not crashed.
func (c Copier) isStarting(pod corev1.Pod) bool {
	crashed := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.RestartCount > 1 })
	return strings.Contains(pod.Name, c.Name) && pod.Spec.NodeName != "" && !crashed
}

func (c Copier) hasDisturbed(ctx context.Context, client dynamic.ResourceInterface, original object.Object, before evidence.State) bool {
	found, err := client.Get(ctx, original.GetName(), metav1.GetOptions{})
	now, stateErr := collect.ReadState(ctx, c.Patient, nil)
	if cmp.Or(err, stateErr) != nil {
		return false
	}
	ready, _ := readiness(found)
	return !ready || slices.ContainsFunc(before.Workloads, func(old evidence.Workload) bool {
		unchanged := func(w evidence.Workload) bool { return w.Ref == old.Ref && w.Revision == old.Revision }
		return old.IsLongRunning() && !slices.ContainsFunc(now.Workloads, unchanged)
	})
}

// delete keeps the controller from cleaning up after the copy, since that could remove what the original shares with it,
// such as a database's user. Kubernetes removes what the copy owns. A copy that cannot be deleted so is left.
func (c Copier) delete(ctx context.Context, client dynamic.ResourceInterface) {
	found, err := client.Get(ctx, c.Name, metav1.GetOptions{})
	for range deleteAttempts {
		if err == nil && len(found.GetFinalizers()) > 0 {
			found, err = client.Patch(ctx, c.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		if err != nil || len(found.GetFinalizers()) > 0 {
			return
		}
		unchanged := metav1.Preconditions{ResourceVersion: new(found.GetResourceVersion())}
		if !apierrors.IsConflict(client.Delete(ctx, c.Name, metav1.DeleteOptions{Preconditions: &unchanged})) {
			return
		}
		found, err = client.Get(ctx, c.Name, metav1.GetOptions{})
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
