package fit

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// kindRuntime is the handler of kind's containerd.
const kindRuntime = "runc"

// feature is something that the real cluster was set up to have.
type feature struct{ what, name string }

func (f feature) String() string { return strings.TrimSpace(f.what + " " + f.name) }

const (
	featureGate    = "the feature gate"
	unsafeSysctl   = "the unsafe sysctl"
	runtimeHandler = "the runtime"
	userNamespaces = "user namespaces"
	seccompProfile = "the seccomp profile"
)

// safeSysctls are those that every kubelet allows.
var safeSysctls = []string{
	"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies", "net.ipv4.ping_group_range",
	"net.ipv4.ip_unprivileged_port_start", "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time",
	"net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
}

// A kubelet does not start if it is told to allow a sysctl outside these.
var namespacedSysctls = []string{"net.", "kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."}

func featuresOf(o object.Object) (features []feature) {
	if o.Is("HorizontalPodAutoscaler.autoscaling") && o.Number("spec.minReplicas", 1) == 0 {
		features = append(features, feature{featureGate, "HPAScaleToZero"})
	}
	if o.Is("RuntimeClass.node.k8s.io") && o.Text("handler") != kindRuntime {
		features = append(features, feature{runtimeHandler, o.Text("handler")})
	}
	pod := readPod(o)
	if pod.HostUsers != nil && !*pod.HostUsers {
		features = append(features, feature{what: userNamespaces})
	}
	for _, sysctl := range cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{}).Sysctls {
		begins := func(start string) bool { return strings.HasPrefix(sysctl.Name, start) }
		if slices.ContainsFunc(namespacedSysctls, begins) && !slices.Contains(safeSysctls, sysctl.Name) {
			features = append(features, feature{unsafeSysctl, sysctl.Name})
		}
	}
	for _, profile := range seccompProfiles(o) {
		if name, isOnNode := profile["localhostProfile"].(string); isOnNode {
			features = append(features, feature{seccompProfile, name})
		}
	}
	return features
}

// seccompProfiles gives those of a pod and of its containers, in place.
func seccompProfiles(o object.Object) (profiles []map[string]any) {
	for _, holder := range append(containers(o), podSpec(o)) {
		profiles = append(profiles, object.MapAt(holder, "securityContext", "seccompProfile"))
	}
	return profiles
}

func (f *Fit) fitFeatures() {
	var sysctls []string
	for _, n := range needed(f, featuresOf) {
		switch n.what {
		case featureGate:
			if f.Cluster.Kind.FeatureGates == nil {
				f.Cluster.Kind.FeatureGates = map[string]bool{}
			}
			if _, isChosen := f.Cluster.Kind.FeatureGates[n.name]; !isChosen {
				f.Cluster.Kind.FeatureGates[n.name] = true
				f.adapt(n.String(), "a cluster that has it on")
			}
		case unsafeSysctl:
			sysctls = append(sysctls, n.name)
			f.adapt(n.String(), "kubelets that allow it")
		case userNamespaces:
			f.adapt(n.String(), "pods that share the node's users")
		default:
			f.adapt(n.String(), "kind's own")
		}
		f.edits = append(f.edits, n.doWithout)
	}
	if sysctls != nil {
		list, _ := json.Marshal(sysctls) // strings cannot fail
		patch := "kind: KubeletConfiguration\nallowedUnsafeSysctls: " + string(list)
		// It goes first, so that a list of the user's wins.
		f.Cluster.Kind.KubeadmConfigPatches = slices.Insert(f.Cluster.Kind.KubeadmConfigPatches, 0, patch)
	}
}

// doWithout edits an object that needs a feature which no setting gives to kind.
func (f feature) doWithout(o object.Object) {
	if !slices.Contains(featuresOf(o), f) {
		return
	}
	switch f.what {
	case runtimeHandler:
		o.Object["handler"] = kindRuntime
		delete(o.Object, "scheduling")
	case userNamespaces:
		delete(podSpec(o), "hostUsers")
		for _, container := range containers(o) {
			delete(object.MapAt(container, "securityContext"), "procMount") // It is allowed only in a user namespace.
		}
	case seccompProfile:
		for _, profile := range seccompProfiles(o) {
			if profile["localhostProfile"] == f.name {
				profile["type"] = string(corev1.SeccompProfileTypeRuntimeDefault)
				delete(profile, "localhostProfile")
			}
		}
	}
}
