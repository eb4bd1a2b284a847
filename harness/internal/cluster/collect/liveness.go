package collect

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/exec"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// FailingProbe is a liveness probe that fails when we send it, and that the kubelet has not acted on yet.
type FailingProbe struct {
	Pod evidence.Pod
	// Deadline is when the kubelet will have restarted the container, if the probe fails for it too.
	Deadline time.Time
}

// FailingLiveness sends the pods' liveness probes, which the kubelet may not begin to do for minutes.
// The answers only decide how long to watch, so a probe that cannot be sent counts as passed.
func (o *Observer) FailingLiveness(ctx context.Context, pods []evidence.Pod) []FailingProbe {
	results := make([]FailingProbe, len(pods))
	_ = inParallel(len(pods), func(i int) error {
		ctx, cancel := context.WithTimeout(ctx, timing.Call)
		defer cancel()
		pod, err := o.clients.Quick.CoreV1().Pods(pods[i].Namespace).Get(ctx, pods[i].Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if deadline := livenessDeadline(pod, c); time.Now().Before(deadline) && o.failsLiveness(ctx, pod, c) {
				results[i] = FailingProbe{pods[i], deadline}
			}
		}
		return nil
	})
	return slices.DeleteFunc(results, func(p FailingProbe) bool { return p.Deadline.IsZero() })
}

// FailingLiveness sends nothing to a cluster that is not ours.
func (o *ExternalObserver) FailingLiveness(context.Context, []evidence.Pod) []FailingProbe {
	return nil
}

// livenessDeadline is zero for a container that has no liveness probe, does not run, or has been restarted already.
func livenessDeadline(pod *corev1.Pod, c corev1.Container) time.Time {
	statuses, probe := containerStatuses(pod), c.LivenessProbe
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name })
	if probe == nil || i < 0 || statuses[i].State.Running == nil || statuses[i].RestartCount > 0 {
		return time.Time{}
	}
	// A startup probe holds the liveness probe back until the pod is about Ready.
	from := statuses[i].State.Running.StartedAt.Time
	for _, condition := range pod.Status.Conditions {
		if c.StartupProbe != nil && condition.Type == corev1.PodReady {
			from = condition.LastTransitionTime.Time
		}
	}
	seconds := int64(probe.InitialDelaySeconds+(probe.FailureThreshold+1)*max(probe.PeriodSeconds, probe.TimeoutSeconds)) +
		*cmp.Or(probe.TerminationGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds, new(int64))
	return from.Add(time.Duration(seconds)*time.Second + timing.CrashReport)
}

func (o *Observer) failsLiveness(ctx context.Context, pod *corev1.Pod, c corev1.Container) bool {
	handler := c.LivenessProbe.ProbeHandler
	if handler.Exec != nil {
		_, err := execIn(ctx, o.clients.Quick, o.clients.Config, pod, c.Name, handler.Exec.Command)
		_, exited := errors.AsType[exec.CodeExitError](err)
		return exited || err != nil && strings.Contains(err.Error(), "OCI runtime exec failed")
	}
	probe, canBeSent := networkProbe(pod, c)
	if !canBeSent {
		return false
	}
	result, err := o.inventory.Prober.Probe(ctx, pod.Spec.NodeName, probe)
	return err == nil && (result.Exit != 0 || result.Status >= http.StatusBadRequest)
}

// networkProbe leaves out a probe that needs a header of its own, or that goes to another host than its pod.
func networkProbe(pod *corev1.Pod, c corev1.Container) (probe kind.Probe, canBeSent bool) {
	var host string
	var port intstr.IntOrString
	get := c.LivenessProbe.HTTPGet
	switch handler := c.LivenessProbe; {
	case get != nil:
		host, port = get.Host, get.Port
	case handler.TCPSocket != nil:
		host, port = handler.TCPSocket.Host, handler.TCPSocket.Port
	case handler.GRPC != nil:
		port = intstr.FromInt32(handler.GRPC.Port)
	}
	for _, declared := range c.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			port = intstr.FromInt32(declared.ContainerPort)
		}
	}
	canBeSent = host == "" || pod.Spec.HostNetwork && net.ParseIP(host).IsLoopback()
	probe.Address = net.JoinHostPort(cmp.Or(host, pod.Status.PodIP), strconv.Itoa(int(port.IntVal)))
	probe.Timeout = timing.RequestTimeout
	if get != nil {
		authority := probe.Address
		for _, header := range get.HTTPHeaders {
			authority, canBeSent = header.Value, canBeSent && strings.EqualFold(header.Name, "Host")
		}
		probe.URL = strings.ToLower(string(get.Scheme)) + "://" + authority + "/" + strings.TrimPrefix(get.Path, "/")
	}
	return probe, canBeSent
}

// LostKubeletAccess gives none, since no step changes such a cluster.
func (*ExternalObserver) LostKubeletAccess(context.Context, evidence.State) []string { return nil }
