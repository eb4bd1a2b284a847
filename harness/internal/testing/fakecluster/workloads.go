package fakecluster

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const revisionLabel = appsv1.ControllerRevisionHashLabelKey

func revisionOf(template corev1.PodTemplateSpec) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(mustJSON(template)))
}

func withLabel(template corev1.PodTemplateSpec, key, value string) corev1.PodTemplateSpec {
	template.Labels = labels.Merge(template.Labels, labels.Set{key: value})
	return template
}

func live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !finished(pod) }

func count(pods []*corev1.Pod, test func(*corev1.Pod) bool) int32 {
	return int32(len(filter(pods, test)))
}

func filter(pods []*corev1.Pod, keep func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !keep(pod) })
}

func (c *Cluster) podsOf(owner object) []*corev1.Pod {
	return filter(all[corev1.Pod](c), func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, owner) })
}

// scaleOf gives the workload whose replicas a budget counts for a pod. Any other pod counts for itself.
func (c *Cluster) scaleOf(pod *corev1.Pod) (types.UID, int32) {
	for o := object(pod); o != nil; {
		switch o := o.(type) {
		case *appsv1.Deployment:
			return o.UID, *o.Spec.Replicas
		case *appsv1.StatefulSet:
			return o.UID, *o.Spec.Replicas
		}
		owner := cmp.Or(metav1.GetControllerOf(o), &metav1.OwnerReference{})
		o = c.objects[schema.GroupKind{Group: appsv1.GroupName, Kind: owner.Kind}][pod.Namespace+"/"+owner.Name]
	}
	return pod.UID, 1
}

// createPod generates a name if it is given none. It says why if it cannot create the pod.
func (c *Cluster) createPod(owner object, name string, template corev1.PodTemplateSpec) (refusal string) {
	name = cmp.Or(name, c.generateName(owner.GetName()+"-"))
	pod := &corev1.Pod{ObjectMeta: ownedBy(owner, name), Spec: template.Spec}
	pod.Labels, pod.Annotations, pod.Finalizers = template.Labels, template.Annotations, template.Finalizers
	setDefaults(pod)
	name = pod.Spec.ServiceAccountName
	if name != "default" && c.objects[schema.GroupKind{Kind: "ServiceAccount"}][pod.Namespace+"/"+name] == nil {
		refusal = fmt.Sprintf(
			`pods "%s-" is forbidden: error looking up service account %s/%s: serviceaccount %q not found`,
			owner.GetName(), pod.Namespace, name, name)
		c.event(owner, corev1.EventTypeWarning, "FailedCreate", "Error creating: "+refusal)
		return refusal
	}
	c.put(pod)
	return ""
}

// syncDeployment starts all the new pods at once, and keeps as many old ones as availability needs.
func (c *Cluster) syncDeployment(d *appsv1.Deployment) {
	revision, want := revisionOf(d.Spec.Template), *d.Spec.Replicas
	set := &appsv1.ReplicaSet{ObjectMeta: ownedBy(d, d.Name+"-"+revision)}
	set.Spec.Replicas, set.Spec.Selector = &want, d.Spec.Selector
	set.Spec.Template = withLabel(d.Spec.Template, appsv1.DefaultDeploymentUniqueLabelKey, revision)
	set.Labels = set.Spec.Template.Labels
	var current, old []*corev1.Pod
	for _, other := range all[appsv1.ReplicaSet](c) {
		if metav1.IsControlledBy(other, d) && other.Name == set.Name {
			current = filter(c.podsOf(other), live)
		} else if metav1.IsControlledBy(other, d) {
			old = append(old, c.podsOf(other)...)
		}
	}
	set.Status.Replicas, set.Status.ReadyReplicas = int32(len(current)), count(current, ready)
	owner, recreate := c.put(set), d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: set.Status.Replicas + count(old, live),
		UpdatedReplicas: set.Status.Replicas, ReadyReplicas: set.Status.ReadyReplicas + count(old, ready),
	}
	d.Status.AvailableReplicas = d.Status.ReadyReplicas
	unavailable := cmp.Or(d.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}).MaxUnavailable
	needed := want - scaled(cmp.Or(unavailable, new(intstr.FromString("25%"))), want, false)
	d.Status.Conditions = []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentAvailable, Status: conditionStatus(d.Status.ReadyReplicas >= needed)},
	}
	keep := max(0, needed-set.Status.ReadyReplicas)
	if recreate {
		keep = 0
	}
	alive := filter(old, live)
	for _, pod := range slices.Concat(alive[min(int(keep), len(alive)):], current[min(int(want), len(current)):]) {
		c.delete(pod, metav1.DeleteOptions{})
	}
	for i := len(current); i < int(want) && (!recreate || len(old) == 0); i++ {
		refusal := c.createPod(owner, "", set.Spec.Template)
		if refusal != "" {
			d.Status.Conditions = append(d.Status.Conditions, appsv1.DeploymentCondition{
				Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue,
				Reason: "FailedCreate", Message: refusal,
			})
			break
		}
	}
}

// replaceOne deletes an outdated pod that is not Ready, or any outdated pod once all are. It counts the others.
func (c *Cluster) replaceOne(pods []*corev1.Pod, want int32, revision string, onDelete bool) (updated int32) {
	outdated := filter(pods, func(pod *corev1.Pod) bool { return live(pod) && pod.Labels[revisionLabel] != revision })
	for _, pod := range outdated {
		if !onDelete && (!ready(pod) || count(pods, ready) >= want) {
			c.delete(pod, metav1.DeleteOptions{})
			break
		}
	}
	return count(pods, live) - int32(len(outdated))
}

func (c *Cluster) syncDaemonSet(d *appsv1.DaemonSet) {
	pods, revision := c.podsOf(d), revisionOf(d.Spec.Template)
	var want int32
	for _, n := range all[corev1.Node](c) {
		if !fits(d.Spec.Template.Spec, n) {
			continue
		}
		want++
		if count(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == n.Name }) == 0 {
			template := withLabel(d.Spec.Template, revisionLabel, revision)
			template.Spec.NodeName = n.Name
			c.createPod(d, "", template)
		}
	}
	onDelete := d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	d.Status = appsv1.DaemonSetStatus{
		ObservedGeneration: d.Generation, DesiredNumberScheduled: want, CurrentNumberScheduled: count(pods, live),
		NumberReady: count(pods, ready), NumberAvailable: count(pods, ready),
	}
	d.Status.UpdatedNumberScheduled = c.replaceOne(pods, want, revision, onDelete)
}

func (c *Cluster) syncStatefulSet(s *appsv1.StatefulSet) {
	pods, revision, want := c.podsOf(s), revisionOf(s.Spec.Template), *s.Spec.Replicas
	for i := range max(want, int32(len(pods))) {
		name := fmt.Sprintf("%s-%d", s.Name, i)
		pod := c.objects[schema.GroupKind{Kind: "Pod"}][s.Namespace+"/"+name]
		if pod == nil && i < want {
			c.createPod(s, name, withClaims(withLabel(s.Spec.Template, revisionLabel, revision), s, name))
		} else if pod != nil && i >= want {
			c.delete(pod, metav1.DeleteOptions{})
		}
	}
	s.Status = appsv1.StatefulSetStatus{
		ObservedGeneration: s.Generation, Replicas: count(pods, live),
		ReadyReplicas: count(pods, ready), AvailableReplicas: count(pods, ready),
	}
	if count(pods, live) <= want {
		onDelete := s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
		s.Status.UpdatedReplicas = c.replaceOne(pods, want, revision, onDelete)
	}
}

// syncJob runs one pod at a time, until one succeeds.
func (c *Cluster) syncJob(job *batchv1.Job) {
	if len(job.Status.Conditions) > 0 {
		return
	}
	pods := c.podsOf(job)
	job.Status.Active = count(pods, live)
	job.Status.Succeeded = count(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	job.Status.Failed = count(pods, finished) - job.Status.Succeeded
	var retryAt time.Time
	failures := job.Status.Failed
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses[:min(1, len(pod.Status.ContainerStatuses))] {
			failures += status.RestartCount
			if ended := status.State.Terminated; ended != nil {
				retryAt = ended.FinishedAt.Add(backoff(int(job.Status.Failed)))
			}
		}
	}
	switch {
	case job.Status.Succeeded > 0:
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
	case failures > *job.Spec.BackoffLimit:
		job.Status.Conditions = []batchv1.JobCondition{{
			Type: batchv1.JobFailed, Status: corev1.ConditionTrue,
			Reason: batchv1.JobReasonBackoffLimitExceeded, Message: "Job has reached the specified backoff limit",
		}}
	case job.Status.Active == 0 && !time.Now().Before(retryAt):
		c.createPod(job, "", withLabel(job.Spec.Template, batchv1.JobNameLabel, job.Name))
	}
}

// backoff is the kubelet's and the Job controller's: 10 s after the first failure, doubling to about 5 minutes.
func backoff(failures int) time.Duration { return 5 * time.Second << min(failures, 6) }
