package kind

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// What one node needs, with an ordinary stack on it.
const (
	nodesPerCore   = 2
	memoryPerNode  = 3 << 29 // 1.5 GiB
	inotifyPerNode = 30
)

// NodeCapacity is how many nodes the engine can run at once. It asks the engine, which may be in a small virtual machine.
func (e Engine) NodeCapacity(ctx context.Context) (int, error) {
	cores, memory, err := e.size(ctx)
	if err != nil {
		return 0, err
	}
	nodes := min(cores*nodesPerCore, memory/memoryPerNode)
	if instances, err := inotifyLimit("max_user_instances"); err == nil {
		nodes = min(nodes, instances/inotifyPerNode)
	}
	return nodes, nil
}

// size gives the engine's cores, and its memory in bytes.
func (e Engine) size(ctx context.Context) (cores, memory int, err error) {
	answer, err := e.info(ctx, "{{.NCPU}} {{.MemTotal}}", "{{.Host.CPUs}} {{.Host.MemTotal}}")
	if err != nil {
		return 0, 0, err
	}
	if _, err := fmt.Sscan(answer, &cores, &memory); err != nil {
		return 0, 0, fmt.Errorf("%s gave %q for its cores and memory: %w", e, answer, err)
	}
	return cores, memory, nil
}

// inotifyLimit fails on any system but Linux.
func inotifyLimit(name string) (int, error) {
	text, err := os.ReadFile("/proc/sys/fs/inotify/" + name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
