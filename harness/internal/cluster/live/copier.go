package live

import (
	"cmp"
	"context"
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

	resource  schema.GroupVersionResource
	workloads []evidence.Workload
}

// Run gives nothing if no original is Ready by the end of the watch, or if the API server does not answer.
// healthy is the cluster as the watch begins, and watched is closed when the watch has ended.
func (c *Copier) Run(ctx context.Context, healthy evidence.State, watched <-chan struct{}) (done evidence.Exercises) {
	c.workloads = healthy.Workloads
	if record, tried := c.tryCopy(ctx, watched); tried {
		done.Copies = append(done.Copies, record)
	}
	return done
}

func (c *Copier) tryCopy(ctx context.Context, watched <-chan struct{}) (record evidence.Copy, tried bool) {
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
			if _, status := readiness(stored); status == "" {
				record.Ready, record.Status = c.anyPod(ctx, c.isReady), "no pod of it is Ready"
			}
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
func (c *Copier) awaitOriginal(
	ctx context.Context, watched <-chan struct{},
) (original object.Object, stored *unstructured.Unstructured) {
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
			if c.works(found) {
				original, stored = o, found
				return isLast || !c.anyPod(ctx, isEnding), nil
			}
		}
		return isLast, nil
	})
	return original, stored
}

// works reports whether an original is Ready.
// One with no such status is Ready if a controller has made a workload for it.
func (c *Copier) works(o *unstructured.Unstructured) bool {
	ready, status := readiness(o)
	return ready || status == "" && slices.ContainsFunc(c.workloads, func(w evidence.Workload) bool {
		isNamedAfter := strings.Contains("-"+w.Name+"-", "-"+o.GetName()+"-") && w.Namespace == o.GetNamespace()
		return isNamedAfter && w.IsLongRunning() && w.Ready > 0 && !c.Declared[w.Ref]
	})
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

func (c *Copier) anyPod(ctx context.Context, test func(corev1.Pod) bool) bool {
	pods, err := c.Patient.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(pods.Items, test)
}

func (c *Copier) isReady(pod corev1.Pod) bool {
	isReady := func(p corev1.PodCondition) bool { return p.Type == corev1.PodReady && p.Status == corev1.ConditionTrue }
	return strings.Contains(pod.Name, c.Name) && slices.ContainsFunc(pod.Status.Conditions, isReady)
}

// isStarting reports whether a pod is the copy's, and is on its way: it has a node, and has not crashed.
func (c *Copier) isStarting(pod corev1.Pod) bool {
	crashed := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.RestartCount > 1
	})
	return strings.Contains(pod.Name, c.Name) && pod.Spec.NodeName != "" && !crashed
}

func (c *Copier) hasDisturbed(
	ctx context.Context, client dynamic.ResourceInterface, original object.Object, before evidence.State,
) bool {
	found, err := client.Get(ctx, original.GetName(), metav1.GetOptions{})
	now, stateErr := collect.ReadState(ctx, c.Patient, nil)
	if cmp.Or(err, stateErr) != nil {
		return false
	}
	return !c.works(found) || slices.ContainsFunc(before.Workloads, func(old evidence.Workload) bool {
		unchanged := func(w evidence.Workload) bool { return w.Ref == old.Ref && w.Revision == old.Revision }
		return old.IsLongRunning() && !slices.ContainsFunc(now.Workloads, unchanged)
	})
}

// delete keeps the controller from cleaning up after the copy, since that could remove what the original shares
// with it, such as a database's user. Kubernetes removes what the copy owns. If the finalizers stay, so does the copy.
func (c *Copier) delete(ctx context.Context, client dynamic.ResourceInterface) {
	found, err := client.Get(ctx, c.Name, metav1.GetOptions{})
	for range deleteAttempts {
		if err == nil && len(found.GetFinalizers()) > 0 {
			noFinalizers := []byte(`{"metadata":{"finalizers":null}}`)
			found, err = client.Patch(ctx, c.Name, types.MergePatchType, noFinalizers, metav1.PatchOptions{})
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
