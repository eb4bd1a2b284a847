package cluster

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
)

// What one node needs, with an ordinary stack on it.
const (
	nodesPerCore   = 2
	memoryPerNode  = 3 << 29 // 1.5 GiB
	inotifyPerNode = 30
)

// NodeCapacity is how many nodes the engine can run at once. It asks the engine, which may be in a small virtual machine.
func (e Engine) NodeCapacity(ctx context.Context) (int, error) {
	answer, err := e.info(ctx, "{{.NCPU}} {{.MemTotal}}", "{{.Host.CPUs}} {{.Host.MemTotal}}")
	if err != nil {
		return 0, err
	}
	var cores, memory int
	if _, err := fmt.Sscan(answer, &cores, &memory); err != nil {
		return 0, fmt.Errorf("%s gave %q for its cores and memory: %w", e, answer, err)
	}
	nodes := min(cores*nodesPerCore, memory/memoryPerNode)
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_instances") // only Linux has it
	if instances, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		nodes = min(nodes, instances/inotifyPerNode)
	}
	return nodes, nil
}

// UsesHost reports whether the cluster takes a fixed port of the host, or writes to one of its folders.
func (s Spec) UsesHost() bool {
	return s.Kind.Networking.APIServerPort > 0 || slices.ContainsFunc(s.Kind.Nodes, func(node v1alpha4.Node) bool {
		hasFixedPort := slices.ContainsFunc(node.ExtraPortMappings, func(p v1alpha4.PortMapping) bool { return p.HostPort > 0 })
		return hasFixedPort || slices.ContainsFunc(node.ExtraMounts, func(m v1alpha4.Mount) bool { return !m.Readonly })
	})
}
