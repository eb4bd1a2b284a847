package collect

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

func (r *reader) workloads(ctx context.Context) []evidence.Workload {
	var all []evidence.Workload
	add := func(kind string, meta metav1.ObjectMeta, pod corev1.PodSpec, observed int64, w evidence.Workload) {
		if meta.DeletionTimestamp != nil {
			return
		}
		w.Ref = evidence.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}
		w.Revision, w.Observed = revision(meta), observed >= meta.Generation
		w.ToleratesControlPlane = object.ToleratesControlPlane(pod)
		_, w.NeedsControlPlane = pod.NodeSelector[object.ControlPlaneRole]
		if owner := metav1.GetControllerOf(&meta); owner != nil {
			w.OwnerKind = owner.Kind
		}
		all = append(all, w)
	}
	apps := r.client.AppsV1()
	for _, d := range list(ctx, r, apps.Deployments("").List, everything).Items {
		add("Deployment", d.ObjectMeta, d.Spec.Template.Spec, d.Status.ObservedGeneration, deployment(d))
	}
	for _, d := range list(ctx, r, apps.DaemonSets("").List, everything).Items {
		add("DaemonSet", d.ObjectMeta, d.Spec.Template.Spec, d.Status.ObservedGeneration, daemonSet(d))
	}
	for _, s := range list(ctx, r, apps.StatefulSets("").List, everything).Items {
		add("StatefulSet", s.ObjectMeta, s.Spec.Template.Spec, s.Status.ObservedGeneration, statefulSet(s))
	}
	notOfDeployments := metav1.ListOptions{LabelSelector: "!" + appsv1.DefaultDeploymentUniqueLabelKey}
	for _, s := range list(ctx, r, apps.ReplicaSets("").List, notOfDeployments).Items {
		w := counts(replicas(s.Spec.Replicas), s.Status.Replicas, s.Status.Replicas, s.Status.AvailableReplicas)
		w.Placement = placement(w.Desired, s.Spec.Template.Spec)
		add("ReplicaSet", s.ObjectMeta, s.Spec.Template.Spec, s.Status.ObservedGeneration, w)
	}
	for _, j := range list(ctx, r, r.client.BatchV1().Jobs("").List, everything).Items {
		add("Job", j.ObjectMeta, j.Spec.Template.Spec, j.Generation, job(j))
	}
	return all
}

func replicas(n *int32) int32 { return *cmp.Or(n, new(int32(1))) }

func counts(desired, total, updated, ready int32) evidence.Workload {
	return evidence.Workload{Desired: int(desired), Total: int(total), Updated: int(updated), Ready: int(ready)}
}

// placement leaves out the requests for resources. The scheduler's message tells when those are the obstacle.
func placement(replicas int, spec corev1.PodSpec) string {
	kept := corev1.PodSpec{
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints, HostNetwork: spec.HostNetwork,
	}
	for _, c := range spec.Containers {
		for _, port := range c.Ports {
			if port.HostPort != 0 || spec.HostNetwork {
				kept.Containers = append(kept.Containers, corev1.Container{Ports: []corev1.ContainerPort{port}})
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			kept.Volumes = append(kept.Volumes, volume)
		}
	}
	return fmt.Sprintf("%d/%s", replicas, digest(kept))
}

func deployment(d appsv1.Deployment) evidence.Workload {
	w := counts(replicas(d.Spec.Replicas), d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.AvailableReplicas)
	w.Placement = placement(w.Desired, d.Spec.Template.Spec)
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			w.CannotCreate = evidence.UnscrubbedText(c.Message)
		} else if c.Reason == "ProgressDeadlineExceeded" {
			w.Failed = evidence.UnscrubbedText(c.Message)
		}
	}
	return w
}

func daemonSet(d appsv1.DaemonSet) evidence.Workload {
	s := d.Status
	w := counts(s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.UpdatedNumberScheduled, s.NumberAvailable)
	w.HostNetwork = d.Spec.Template.Spec.HostNetwork
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		w.Held = w.Desired
	}
	return w
}

func statefulSet(s appsv1.StatefulSet) evidence.Workload {
	w := counts(replicas(s.Spec.Replicas), s.Status.Replicas, s.Status.UpdatedReplicas, s.Status.AvailableReplicas)
	w.Placement = placement(w.Desired, s.Spec.Template.Spec)
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		w.Held = w.Desired
	} else if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
		w.Held = int(*strategy.RollingUpdate.Partition)
	}
	return w
}

// job counts as one thing to be done.
func job(j batchv1.Job) evidence.Workload {
	started := min(1, j.Status.Active+j.Status.Succeeded+j.Status.Failed)
	w := counts(1, started, started, 0)
	if owner := metav1.GetControllerOf(&j); owner != nil && owner.Kind == "CronJob" {
		w.Parent = evidence.Ref{Kind: owner.Kind, Namespace: j.Namespace, Name: owner.Name}
	}
	for _, c := range j.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete || c.Type == batchv1.JobSuspended:
			w.Ready = 1
		case c.Type == batchv1.JobFailed:
			w.Failed = evidence.UnscrubbedText(cmp.Or(c.Message, c.Reason))
		}
	}
	return w
}
