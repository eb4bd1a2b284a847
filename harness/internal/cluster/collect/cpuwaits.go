package collect

import (
	"context"
	"maps"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// CPUReader reads how long a node's pods have waited for a processor.
type CPUReader interface {
	CPUWaits(ctx context.Context, node string) (map[string]evidence.CPUWait, error)
}

// cpuWaits gives those of a second or more. They only excuse findings, so a node that does not answer is left out.
func cpuWaits(ctx context.Context, reader CPUReader, nodes []evidence.Node) map[string]evidence.CPUWait {
	ctx, cancel := context.WithTimeout(ctx, timing.Call)
	defer cancel()
	byNode := make([]map[string]evidence.CPUWait, len(nodes))
	_ = inParallel(len(nodes), func(i int) (err error) {
		byNode[i], err = reader.CPUWaits(ctx, nodes[i].Name)
		return err
	})
	all := map[string]evidence.CPUWait{}
	for _, waits := range byNode {
		maps.Copy(all, waits)
	}
	maps.DeleteFunc(all, func(_ string, wait evidence.CPUWait) bool { return wait.Waited < time.Second })
	return all
}
