package live

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/drain"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// pinned is what kind's storage ties to the node of one drain.
type pinned struct {
	volumes   drain.Volumes
	claims    []types.NamespacedName
	workloads []evidence.Ref
}

// findPinned also marks those evictions in the record.
func (d Drainer) findPinned(ctx context.Context, record *evidence.Drain) (p pinned, err error) {
	if record.Kind != evidence.Trial && record.Kind != evidence.Roll {
		return p, nil
	}
	var pods []corev1.Pod
	err = d.Retry(ctx, "reading the volumes of "+record.Node, func(ctx context.Context) error {
		volumes, err := d.Patient.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		p.volumes = drain.NewVolumes(volumes.Items)
		if len(p.volumes) == 0 {
			return nil
		}
		onNode, err := d.Patient.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + record.Node})
		if err == nil {
			pods = onNode.Items
		}
		return err
	})
	for _, pod := range pods {
		i := slices.IndexFunc(record.Evictions, func(e evidence.Eviction) bool { return e.Pod.UID == string(pod.UID) && !e.DryRun })
		if claims := p.volumes.Pinning(pod); i >= 0 && len(claims) > 0 {
			record.Evictions[i].Pinned = true
			p.claims, p.workloads = append(p.claims, claims...), append(p.workloads, record.Evictions[i].Pod.Workload)
		}
	}
	return p, err
}

// returnStranded binds to the cordoned node the replacements that only kind's storage keeps from running.
func (d Drainer) returnStranded(ctx context.Context, record *evidence.Drain, p pinned, state evidence.State) error {
	waiting := map[string]evidence.Caller{}
	for _, pod := range state.Pods {
		if slices.Contains(p.workloads, pod.Workload) && health.PodCause(pod) == finding.Unschedulable {
			waiting[pod.UID] = pod.Caller
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	core := d.Patient.CoreV1()
	return d.Retry(ctx, "returning pods to their volumes on "+record.Node, func(ctx context.Context) error {
		nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		pods, err := core.Pods("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, pod := range p.volumes.Stranded(p.claims, pods.Items, nodes.Items) {
			caller, isWaiting := waiting[string(pod.UID)]
			if !isWaiting {
				continue
			}
			err := core.Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
				Target:     corev1.ObjectReference{Kind: "Node", Name: record.Node},
			}, metav1.CreateOptions{})
			switch {
			case err == nil:
				record.Returned = append(record.Returned, caller)
			case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err): // those mean that it has gone, or has a node
				return err
			}
		}
		return nil
	})
}
