// Package kindspec describes a kind cluster: its Kubernetes version, its node image and its nodes.
package kindspec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// The folders on a control-plane node that hold the audit policy and the audit log.
const (
	PolicyDir = "/etc/rehearse"
	AuditDir  = "/var/log/audit"
)

// Spec is a cluster to create.
type Spec struct {
	Image NodeImage
	// Pull lets a run ask a registry before any node does: for a node image, or for a step's images.
	Pull bool
	// ImageCache lets the nodes pull through the host.
	ImageCache bool
	Kind       v1alpha4.Cluster
}

// NewSpec lays a scenario's kind settings over the machine's. Patches add up; all else is replaced.
func NewSpec(k scenario.Kubernetes, image NodeImage, config scenario.Config) (Spec, error) {
	spec := Spec{Image: image, Pull: config.Pull != "never", ImageCache: config.ImageCache != "off"}
	c := &spec.Kind
	for _, layer := range []scenario.Values{config.Cluster, k.Kind} {
		before := c.DeepCopy()
		c.KubeadmConfigPatches, c.KubeadmConfigPatchesJSON6902, c.ContainerdConfigPatches = nil, nil, nil
		data, _ := json.Marshal(layer) // it came from JSON
		if err := yaml.UnmarshalStrict(data, c); err != nil {
			return spec, fmt.Errorf("kind settings: %w", errors.Unwrap(err))
		}
		c.KubeadmConfigPatches = append(before.KubeadmConfigPatches, c.KubeadmConfigPatches...)
		c.KubeadmConfigPatchesJSON6902 = append(before.KubeadmConfigPatchesJSON6902, c.KubeadmConfigPatchesJSON6902...)
		c.ContainerdConfigPatches = append(before.ContainerdConfigPatches, c.ContainerdConfigPatches...)
	}
	if len(c.Nodes) > 0 && (k.Workers != nil || k.ControlPlanes != nil) {
		return spec, errors.New("kind.nodes sets the nodes; leave out workers and controlPlanes")
	}
	if len(c.Nodes) == 0 {
		count := func(n *int) int { return min(max(*cmp.Or(n, new(1)), 0), 100) }
		c.Nodes = slices.Concat(
			slices.Repeat([]v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}}, count(k.ControlPlanes)),
			slices.Repeat([]v1alpha4.Node{{Role: v1alpha4.WorkerRole}}, count(k.Workers)))
	}
	for i := range c.Nodes {
		c.Nodes[i].Role = cmp.Or(c.Nodes[i].Role, v1alpha4.ControlPlaneRole)
		c.Nodes[i].Image = image.Ref
	}
	_, err := spec.WithAudit("")
	return spec, err
}

// Workers counts the worker nodes.
func (s Spec) Workers() int {
	return len(slices.DeleteFunc(slices.Clone(s.Kind.Nodes), func(n v1alpha4.Node) bool { return n.Role != v1alpha4.WorkerRole }))
}

// Without an apiVersion and with maps, kind converts the patch for whichever kubeadm the node has.
// Without shutdown-send-retry-after, a stopping API server waits for its watches until the kubelet kills it, 30 s later.
const apiServerFlags = `
kind: ClusterConfiguration
apiServer:
  extraArgs:
    audit-policy-file: ` + PolicyDir + `/policy.yaml
    audit-log-path: ` + AuditDir + `/audit.log
    audit-log-maxsize: "500"
    audit-log-maxbackup: "2"
    shutdown-send-retry-after: "true"
`

type volumesPatch struct {
	Kind      string `json:"kind"`
	APIServer struct {
		ExtraVolumes []volume `json:"extraVolumes"`
	} `json:"apiServer"`
}

type volume struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
	PathType  string `json:"pathType,omitempty"`
}

// WithAudit turns the audit log on, with the policy in a folder of the host.
func (s Spec) WithAudit(hostPolicyDir string) (*v1alpha4.Cluster, error) {
	c := s.Kind.DeepCopy()
	c.KubeadmConfigPatches = append([]string{apiServerFlags}, c.KubeadmConfigPatches...)
	for i := range c.Nodes {
		node := &c.Nodes[i]
		// A patch replaces a list whole, so ours goes last and carries the user's volumes.
		volumes := volumesPatch{Kind: "ClusterConfiguration"}
		for _, text := range slices.Concat(c.KubeadmConfigPatches, node.KubeadmConfigPatches) {
			var p volumesPatch
			if err := yaml.Unmarshal([]byte(text), &p); err != nil {
				return nil, fmt.Errorf("kubeadmConfigPatches: %w", err)
			}
			if p.Kind == volumes.Kind && p.APIServer.ExtraVolumes != nil {
				volumes = p
			}
		}
		if node.Role != v1alpha4.ControlPlaneRole {
			continue
		}
		volumes.APIServer.ExtraVolumes = append(volumes.APIServer.ExtraVolumes,
			volume{Name: "rehearse-policy", HostPath: PolicyDir, MountPath: PolicyDir, ReadOnly: true},
			volume{Name: "rehearse-audit", HostPath: AuditDir, MountPath: AuditDir, PathType: "DirectoryOrCreate"})
		text, err := yaml.Marshal(volumes)
		if err != nil {
			return nil, err
		}
		node.KubeadmConfigPatches = append(node.KubeadmConfigPatches, string(text))
		node.ExtraMounts = append(node.ExtraMounts, v1alpha4.Mount{HostPath: hostPolicyDir, ContainerPath: PolicyDir, Readonly: true})
	}
	return c, nil
}

// UsesHost reports whether the cluster takes a fixed port of the host, or writes to one of its folders.
func (s Spec) UsesHost() bool {
	return s.Kind.Networking.APIServerPort > 0 || slices.ContainsFunc(s.Kind.Nodes, func(node v1alpha4.Node) bool {
		hasFixedPort := slices.ContainsFunc(node.ExtraPortMappings, func(p v1alpha4.PortMapping) bool { return p.HostPort > 0 })
		return hasFixedPort || slices.ContainsFunc(node.ExtraMounts, func(m v1alpha4.Mount) bool { return !m.Readonly })
	})
}
