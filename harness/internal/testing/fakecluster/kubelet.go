package fakecluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func imageID(image string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image))) }

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func ready(pod *corev1.Pod) bool {
	return live(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (c *Cluster) syncPod(pod *corev1.Pod) {
	if finished(pod) {
		return
	}
	if pod.Spec.NodeName == "" {
		pod.Spec.NodeName = c.schedule(pod)
	}
	switch {
	case pod.Spec.NodeName == "":
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: fmt.Sprintf("0/%d nodes are available", len(c.nodes)),
		}}}
	case c.node(pod.Spec.NodeName).dead:
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	default:
		c.runPod(pod)
	}
	c.put(pod)
}

func (c *Cluster) runPod(pod *corev1.Pod) {
	image := pod.Spec.Containers[0].Image
	program, p := c.programs[image], c.processes[pod.UID]
	if p == nil {
		p = &process{node: pod.Spec.NodeName, uid: pod.UID, startAt: time.Now().Add(tick + program.PullTime)}
		c.processes[pod.UID] = p
		if program.PullTime > 0 {
			c.event(pod, corev1.EventTypeNormal, "Pulling", fmt.Sprintf("Pulling image %q", image))
		}
	}
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		if time.Until(pod.DeletionTimestamp.Time) <= max(0, grace-program.StopTime) {
			c.exit(p, 0, 0)
			pod.DeletionGracePeriodSeconds = new(int64)
			return
		}
	} else if !p.running && !program.PullFails && !time.Now().Before(p.startAt) {
		if program.PullTime > 0 {
			c.event(pod, corev1.EventTypeNormal, "Pulled", fmt.Sprintf("Successfully pulled image %q", image))
		}
		p.start(program)
	}
	isReady := p.running && c.step(pod, p, program)
	pod.Status = p.status(pod, program, isReady)
}

// status has all of a pod's containers do as its first does.
func (p *process) status(pod *corev1.Pod, program Program, isReady bool) corev1.PodStatus {
	status := corev1.PodStatus{
		Phase:      corev1.PodRunning,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: conditionStatus(isReady)}},
	}
	container := corev1.ContainerStatus{Ready: isReady, RestartCount: int32(max(0, len(p.logs)-1))}
	container.LastTerminationState.Terminated = p.ended
	policy := pod.Spec.RestartPolicy
	switch {
	case p.running:
		container.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(p.startAt)}
	case p.ended == nil && program.PullFails:
		status.Phase = corev1.PodPending
		message := fmt.Sprintf("Back-off pulling image %q", pod.Spec.Containers[0].Image)
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: message}
	case p.ended == nil:
		status.Phase = corev1.PodPending
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && p.ended.ExitCode == 0:
		status.Phase = corev1.PodSucceeded
		if p.ended.ExitCode != 0 {
			status.Phase = corev1.PodFailed
		}
		container.State.Terminated, container.LastTerminationState.Terminated = p.ended, nil
	default:
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	}
	for _, spec := range pod.Spec.Containers {
		container.Name, container.Image = spec.Name, spec.Image
		if len(p.logs) > 0 {
			container.ContainerID, container.ImageID = p.containerID(), spec.Image+"@"+imageID(spec.Image)
		}
		status.ContainerStatuses = append(status.ContainerStatuses, container)
	}
	return status
}
