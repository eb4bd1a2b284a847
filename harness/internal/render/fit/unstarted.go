package fit

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Obstacles says, by release, what no stand-in can give to a fitted release of the starting stack.
func (s Stack) Obstacles() map[string][]string {
	obstacles, hasPods := map[string][]string{}, map[string]bool{}
	for _, o := range s.Start {
		hasPods[o.Release] = hasPods[o.Release] || object.IsWorkload(o.Object)
	}
	for _, o := range s.Start {
		if !s.Releases[o.Release].Fitted || !hasPods[o.Release] {
			continue
		}
		for _, obstacle := range s.obstaclesOf(o.Object) {
			obstacles[o.Release] = appendNew(obstacles[o.Release], o.String()+" "+obstacle)
		}
	}
	return obstacles
}

var cloudProvider = regexp.MustCompile(
	`^--cloud-provider=(aws|azure|gce|hcloud|openstack|digitalocean|vsphere|oci|linode)$`)

// commonDevices are on every node.
var commonDevices = []string{
	"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/kmsg", "/dev/fuse", "/dev/net/tun",
}

// obstaclesOf gives each as the end of a sentence about the object.
func (s Stack) obstaclesOf(o object.Object) (obstacles []string) {
	if o.Is("CSIDriver.storage.k8s.io") {
		return []string{"is a driver for storage that kind lacks"}
	}
	for _, c := range claimsOf(o) {
		if c.spec["volumeMode"] == string(corev1.PersistentVolumeBlock) {
			obstacles = append(obstacles, "needs a raw block device")
		}
	}
	pod := readPod(o)
	// A DaemonSet for Windows is often shipped beside one for Linux, and then only has no pods.
	if pod.NodeSelector[corev1.LabelOSStable] == "windows" {
		if o.GetKind() != "DaemonSet" {
			obstacles = append(obstacles, "needs a Windows node")
		}
		return obstacles
	}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if strings.Contains(c.Image, secret.StandInPrefix) {
			obstacles = append(obstacles, "has a variable with no value in its image; give that with --set")
		}
		for _, argument := range slices.Concat(c.Command, c.Args) {
			if match := cloudProvider.FindStringSubmatch(argument); match != nil {
				obstacles = append(obstacles, "is a controller for the cloud "+match[1])
			}
		}
	}
	for _, volume := range pod.Volumes {
		host := volume.HostPath
		isDevice := host != nil && host.Type != nil &&
			(*host.Type == corev1.HostPathCharDev || *host.Type == corev1.HostPathBlockDev)
		switch {
		case isDevice && !slices.Contains(commonDevices, host.Path):
			obstacles = append(obstacles, "needs the node's device "+host.Path)
		case host != nil && isUnder(host.Path, "/etc/cni") && writesTo(pod, volume.Name) &&
			!s.Cluster.Kind.Networking.DisableDefaultCNI:
			obstacles = append(obstacles, "sets up the pod network, and kind has its own")
		}
	}
	return obstacles
}

func writesTo(pod corev1.PodSpec, volume string) bool {
	writes := func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly }
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, writes)
	})
}

// withoutPods edits an object so that the API server judges it and no pod comes of it. It is false for a bare pod.
func withoutPods(o object.Object) (keep bool) {
	events := o.AnnotationList("helm.sh/hook")
	isTest := slices.Contains(events, "test") || slices.Contains(events, "test-success")
	switch {
	case isTest || o.Is("Pod"):
		return false
	case !object.IsWorkload(o) || replicas(o) == 0 || o.Field("spec.suspend") == true && o.GetKind() == "CronJob":
		return true
	case o.GetKind() == "DaemonSet":
		set(o.Object, "true", "spec", "template", "spec", "nodeSelector", object.NotStartedMark)
	case o.GetKind() == "CronJob":
		set(o.Object, true, "spec", "suspend")
	case o.GetKind() == "Job": // It is complete at once, so nothing waits for a hook.
		set(o.Object, int64(0), "spec", "completions")
	default:
		set(o.Object, int64(0), "spec", "replicas")
	}
	set(o.Object, "true", "metadata", "annotations", object.NotStartedMark)
	return true
}

func (f *Fit) findSilentServices() {
	for _, o := range slices.Concat(f.stack.Start, f.stack.Later) {
		if o.Is("Service") && !f.Starts(o.Release) {
			f.silent[o.Ref()] = true
		}
	}
}

// bypassSilentServices keeps the API server from waiting on a Service that has no pods. It is false for an APIService.
func (f *Fit) bypassSilentServices(release Release, o object.Object) (keep bool) {
	isSilent := func(service map[string]any) bool {
		namespace, _ := service["namespace"].(string)
		name, _ := service["name"].(string)
		ref := object.Ref{Kind: "Service", Namespace: namespace, Name: name}
		isLeftOut := release.KindsOnly && f.start[ref.In("")].Unstructured == nil
		return service != nil && (f.silent[ref] || isLeftOut)
	}
	switch o.GetKind() {
	case "APIService":
		return !isSilent(object.MapAt(o.Object, "spec", "service"))
	case "CustomResourceDefinition":
		if isSilent(object.MapAt(o.Object, "spec", "conversion", "webhook", "clientConfig", "service")) {
			set(o.Object, map[string]any{"strategy": "None"}, "spec", "conversion")
		}
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
		if webhooks, isList := o.Object["webhooks"].([]any); isList {
			o.Object["webhooks"] = slices.DeleteFunc(webhooks, func(item any) bool {
				webhook, _ := item.(map[string]any)
				return isSilent(object.MapAt(webhook, "clientConfig", "service"))
			})
		}
	}
	return true
}

// MayHoldBack reports whether any release may be applied with no pods, if it turns out not to start.
func (f *Fit) MayHoldBack() bool { return len(f.stack.Releases) > 0 }
