package collect

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apps "k8s.io/client-go/applyconfigurations/apps/v1"
	core "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// A probe needs no image that a node lacks. It is CoreDNS, as something to connect to,
// with the node's own bash and getent mounted in.
const (
	probeName = "rehearse-network-probe"
	listen    = `printf '.:5353 {\n errors\n}\n' >/dev/shm/Corefile; exec /coredns -conf /dev/shm/Corefile`
	// probeScript prints a line for each address that it is given, and then one for DNS. An empty line is a success.
	probeScript = `
try() { said=$(timeout 3 "${@:2}" 2>&1) && echo || { said=${said:-$1}; echo "${said##*$'\n'}"; }; }
for peer; do try "no answer from $peer in 3 s" bash -c 'exec 3<>"/dev/tcp/$0/5353"' "$peer"; done
try "kubernetes.default.svc did not resolve in 3 s" getent ahosts kubernetes.default.svc`
)

// Network probes the pod network and DNS.
type Network struct {
	Client kubernetes.Interface
	Config *rest.Config
}

// Deploy starts a probe on every node, on the pod network.
func (n *Network) Deploy(ctx context.Context) error {
	dns, err := n.Client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("finding CoreDNS's image for the network check, which checkNetwork: false turns off: %w", err)
	}
	container := core.Container().WithName("probe").WithImage(dns.Spec.Template.Spec.Containers[0].Image).
		WithCommand("/usr/bin/bash", "-ec", listen)
	pod := core.PodSpec().WithAutomountServiceAccountToken(false).WithTerminationGracePeriodSeconds(1).
		WithTolerations(core.Toleration().WithOperator(corev1.TolerationOpExists))
	for _, dir := range []string{"usr", "lib", "lib64"} {
		source := core.HostPathVolumeSource().WithPath("/" + dir).WithType(corev1.HostPathDirectoryOrCreate)
		pod.WithVolumes(core.Volume().WithName(dir).WithHostPath(source))
		container.WithVolumeMounts(core.VolumeMount().WithName(dir).WithMountPath("/" + dir).WithReadOnly(true))
	}
	labels := map[string]string{"app": probeName}
	probes := apps.DaemonSet(probeName, metav1.NamespaceSystem).WithSpec(apps.DaemonSetSpec().
		WithSelector(meta.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(core.PodTemplateSpec().WithLabels(labels).WithSpec(pod.WithContainers(container))))
	options := metav1.ApplyOptions{FieldManager: kind.User}
	if _, err := n.Client.AppsV1().DaemonSets(metav1.NamespaceSystem).Apply(ctx, probes, options); err != nil {
		return fmt.Errorf("starting the network check: %w", err)
	}
	return nil
}

// Probe has each probe connect to every other, and resolve a name.
// One that is not Ready is the health check's business.
func (n *Network) Probe(ctx context.Context) ([]evidence.Probe, error) {
	found, err := n.Client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "app=" + probeName})
	if err != nil {
		return nil, err
	}
	if len(found.Items) == 0 {
		return nil, errors.New("DaemonSet kube-system/" + probeName + " has no pods")
	}
	var ready []corev1.Pod
	for _, pod := range found.Items {
		if state := podState(&pod); state.Live() && state.Ready {
			ready = append(ready, pod)
		}
	}
	var all []evidence.Probe
	for _, from := range ready {
		command, probes := []string{"/usr/bin/bash", "-c", probeScript, "probe"}, []evidence.Probe{}
		for _, to := range ready {
			if to.UID != from.UID {
				command = append(command, to.Status.PodIP)
				probes = append(probes, evidence.Probe{From: from.Spec.NodeName, To: to.Spec.NodeName})
			}
		}
		probes = append(probes, evidence.Probe{From: from.Spec.NodeName})
		output, err := execIn(ctx, n.Client, n.Config, &from, "", command)
		answers := strings.Split(output, "\n")
		if err == nil && len(answers) != len(probes)+1 {
			err = fmt.Errorf("it printed %q", output)
		}
		if err != nil {
			return nil, fmt.Errorf("running the network probe on %s: %w", from.Spec.NodeName, err)
		}
		for i := range probes {
			probes[i].Error = evidence.UnscrubbedText(answers[i])
		}
		all = append(all, probes...)
	}
	return all, nil
}

// execIn runs a command in a container, and gives its output. A pod's only container need not be named.
func execIn(
	ctx context.Context, client kubernetes.Interface, config *rest.Config,
	pod *corev1.Pod, container string, command []string,
) (string, error) {
	options := &corev1.PodExecOptions{Container: container, Command: command, Stdout: true}
	request := client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("exec").VersionedParams(options, scheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, request.URL())
	if err != nil {
		return "", err
	}
	var output strings.Builder
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &output}); err != nil {
		return "", err
	}
	return output.String(), nil
}
