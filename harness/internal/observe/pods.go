package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// podRecord outlives its pod, so that a denial can be traced to a pod that has been replaced.
type podRecord struct {
	evidence.Pod
	restarts map[string]int32
	// logs is by container ID, so each run of a container has its own.
	logs map[string]*containerLog
	// troubled pods have their logs saved.
	troubled bool
	latest   *corev1.Pod
}

// caller adds what the audit log does not know of a pod.
func (o *Observer) caller(c evidence.Caller) evidence.Caller {
	if record := o.pods[c.UID]; record != nil {
		return record.Caller
	}
	return c
}

// watchPods sees the pods and containers that come and go between samples. It returns when the watch breaks.
func (o *Observer) watchPods(ctx context.Context) {
	pods := o.quick.CoreV1().Pods("")
	list, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	o.mu.Lock()
	first := len(o.pods) == 0
	present := map[string]bool{}
	for i := range list.Items {
		present[string(list.Items[i].UID)] = true
		o.notePod(ctx, &list.Items[i])
	}
	for uid := range o.pods {
		if !present[uid] {
			o.noteGone(uid)
		}
	}
	if first {
		o.lapses = nil // they are from before the cluster was ours to judge
	}
	o.mu.Unlock()

	w, err := pods.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return
		}
		o.mu.Lock()
		if o.notePod(ctx, pod); event.Type == watch.Deleted {
			o.noteGone(string(pod.UID))
		}
		o.mu.Unlock()
	}
}

func (o *Observer) noteGone(uid string) {
	if record := o.pods[uid]; record.Terminating.IsZero() {
		before := record.Pod
		record.Terminating = time.Now()
		o.recount(before, record.Pod)
	}
}

func (o *Observer) recount(before, now evidence.Pod) {
	count := o.counts[now.Workload]
	for sign, pod := range map[int]evidence.Pod{-1: before, 1: now} {
		if pod.UID != "" && pod.Live() {
			if count.Live += sign; pod.Ready {
				count.Ready += sign
			}
		}
	}
	if count != o.counts[now.Workload] {
		count.At, count.Of = time.Now(), now.Workload
		o.counts[now.Workload], o.readiness = count, append(o.readiness, count)
	}
}

func (o *Observer) notePod(ctx context.Context, pod *corev1.Pod) {
	now := podState(pod)
	record := o.pods[now.UID]
	if record == nil {
		record = &podRecord{restarts: map[string]int32{}, logs: map[string]*containerLog{}}
		o.pods[now.UID] = record
	}
	if record.Ready && !now.Ready && now.Live() {
		o.lapses = append(o.lapses, evidence.Lapse{At: time.Now(), Pod: now.Caller})
	}
	if !record.Terminating.IsZero() {
		now.Terminating = record.Terminating // the kubelet's last deletion moves the time
	}
	o.recount(record.Pod, now)
	record.Pod, record.latest = now, pod
	for _, status := range containerStatuses(pod) {
		if status.RestartCount > record.restarts[status.Name] {
			record.restarts[status.Name], record.troubled = status.RestartCount, true
			lapse := evidence.Lapse{At: time.Now(), Pod: now.Caller, Restart: true}
			if ended := status.LastTerminationState.Terminated; ended != nil {
				lapse.At, lapse.Detail = ended.FinishedAt.Time, describeExit(status.Name, ended)
			}
			o.lapses = append(o.lapses, lapse)
		}
		o.rescueLogs(ctx, record, status)
	}
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

const exitPrefix = "container "

func describeExit(container string, ended *corev1.ContainerStateTerminated) evidence.Quoted {
	return evidence.Quoted(strings.TrimSpace(fmt.Sprintf("%s%s exited with %d (%s) %s", exitPrefix, container, ended.ExitCode, ended.Reason, ended.Message)))
}

func podState(pod *corev1.Pod) evidence.Pod {
	p := evidence.Pod{
		Caller:    evidence.Caller{UID: string(pod.UID), Name: pod.Name, Workload: workloadOf(pod)},
		Namespace: pod.Namespace, Node: pod.Spec.NodeName, ServiceAccount: pod.Spec.ServiceAccountName, Phase: string(pod.Status.Phase),
	}
	if pod.DeletionTimestamp != nil {
		p.Terminating = pod.DeletionTimestamp.Add(-time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))) * time.Second)
	}
	resolved := map[string]string{}
	for _, status := range containerStatuses(pod) {
		resolved[status.Name] = status.ImageID[strings.LastIndexByte(status.ImageID, '@')+1:]
	}
	p.Digests = map[string]string{}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if p.Images = append(p.Images, c.Image); resolved[c.Name] != "" {
			p.Digests[c.Image] = resolved[c.Name]
		}
	}
	for _, c := range pod.Status.Conditions {
		p.Ready = p.Ready || c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			p.Reason, p.Message = c.Reason, evidence.Quoted(c.Message)
		}
	}
	for _, status := range containerStatuses(pod) {
		waiting, ended := status.State.Waiting, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		switch {
		case p.Reason != "" || status.Ready:
		case waiting != nil && waiting.Reason == "CrashLoopBackOff" && ended != nil:
			p.Reason, p.Message = waiting.Reason, describeExit(status.Name, ended)
		case waiting != nil && waiting.Reason != "PodInitializing":
			p.Reason, p.Message = waiting.Reason, evidence.Quoted(waiting.Message)
		case status.State.Terminated != nil && ended.ExitCode != 0:
			p.Reason, p.Message = ended.Reason, describeExit(status.Name, ended)
		}
	}
	return p
}

// workloadOf gives what a user thinks of as the pod's owner: its Deployment, not its ReplicaSet.
func workloadOf(pod *corev1.Pod) evidence.Ref {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind == "Node" {
		return evidence.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok && owner.Kind == "ReplicaSet" {
		return evidence.Ref{Kind: "Deployment", Namespace: pod.Namespace, Name: name}
	}
	return evidence.Ref{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
}
