package collect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

const exitPrefix = "container "

func describeExit(container string, ended *corev1.ContainerStateTerminated) evidence.UnscrubbedText {
	text := fmt.Sprintf("%s%s exited with %d (%s) %s", exitPrefix, container, ended.ExitCode, ended.Reason, ended.Message)
	return evidence.UnscrubbedText(strings.TrimSpace(text))
}

func podState(pod *corev1.Pod) evidence.Pod {
	p := evidence.Pod{
		Caller:    evidence.Caller{UID: string(pod.UID), Name: pod.Name, Workload: workloadOf(pod)},
		Namespace: pod.Namespace, Node: pod.Spec.NodeName, ServiceAccount: pod.Spec.ServiceAccountName,
		Phase: string(pod.Status.Phase),
	}
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))) * time.Second
		p.Terminating, p.Finalizers = pod.DeletionTimestamp.Add(-grace), pod.Finalizers
	}
	p.Secrets, p.Storage = secretsOf(pod.Spec), hasStorage(pod.Spec)
	resolved := map[string]string{}
	for _, status := range containerStatuses(pod) {
		resolved[status.Name] = status.ImageID[strings.LastIndexByte(status.ImageID, '@')+1:]
		if running := status.State.Running; running != nil && running.StartedAt.After(p.Started) {
			p.Started = running.StartedAt.Time
		}
	}
	p.Digests = map[string]string{}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		p.Images = append(p.Images, c.Image)
		p.CPULimited = p.CPULimited || !c.Resources.Limits.Cpu().IsZero()
		if resolved[c.Name] != "" {
			p.Digests[c.Image] = resolved[c.Name]
		}
	}
	for _, c := range pod.Status.Conditions {
		p.Ready = p.Ready || c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			p.Reason, p.Message = c.Reason, evidence.UnscrubbedText(c.Message)
		}
	}
	for _, status := range containerStatuses(pod) {
		waiting, ended := status.State.Waiting, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		switch {
		case p.Reason != "" || status.Ready:
		case waiting != nil && waiting.Reason == "CrashLoopBackOff" && ended != nil:
			p.Reason, p.Message = waiting.Reason, describeExit(status.Name, ended)
		case waiting != nil && waiting.Reason != "PodInitializing":
			p.Reason, p.Message = waiting.Reason, evidence.UnscrubbedText(waiting.Message)
		case status.State.Terminated != nil && ended.ExitCode != 0:
			p.Reason, p.Message = ended.Reason, describeExit(status.Name, ended)
		}
	}
	return p
}

func secretsOf(spec corev1.PodSpec) (secrets []string) {
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, env := range c.Env {
			if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
				secrets = append(secrets, env.ValueFrom.SecretKeyRef.Name+"/"+env.ValueFrom.SecretKeyRef.Key)
			}
		}
		for _, env := range c.EnvFrom {
			if env.SecretRef != nil {
				secrets = append(secrets, env.SecretRef.Name)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Secret != nil {
			secrets = append(secrets, volume.Secret.SecretName)
		}
		for _, source := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
			if source.Secret != nil {
				secrets = append(secrets, source.Secret.Name)
			}
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

func hasStorage(spec corev1.PodSpec) bool {
	lasting := map[string]bool{}
	for _, volume := range spec.Volumes {
		lasting[volume.Name] = volume.PersistentVolumeClaim != nil || volume.HostPath != nil || volume.NFS != nil
	}
	for _, c := range spec.Containers {
		if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return lasting[m.Name] && !m.ReadOnly }) {
			return true
		}
	}
	return false
}

// workloadOf gives what a user thinks of as the pod's owner: its Deployment, not its ReplicaSet.
func workloadOf(pod *corev1.Pod) evidence.Ref {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind == "Node" {
		return evidence.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	}
	name, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if hashed && owner.Kind == "ReplicaSet" {
		return evidence.Ref{Kind: "Deployment", Namespace: pod.Namespace, Name: name}
	}
	return evidence.Ref{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
}
