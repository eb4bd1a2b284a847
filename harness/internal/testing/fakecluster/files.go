package fakecluster

import (
	"context"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
)

// GetAll answers each request as Probe does.
func (c *Cluster) GetAll(ctx context.Context, node string, probes []kind.Probe) ([]kind.ProbeResult, error) {
	results := make([]kind.ProbeResult, len(probes))
	for i, probe := range probes {
		results[i], _ = c.Probe(ctx, node, probe) // it cannot fail
	}
	return results, nil
}

// ListFiles finds nothing: the fake's nodes have no files.
func (c *Cluster) ListFiles(context.Context, string, kind.FileQuery) (kind.NodeFiles, error) {
	return kind.NodeFiles{}, nil
}

// RecordNextReads does nothing.
func (c *Cluster) RecordNextReads(context.Context, string, []string) error { return nil }

// WatchOverlap sees nothing: the fake's pods have no processes.
func (c *Cluster) WatchOverlap(context.Context, string, string, string, func(kind.Overlap)) error {
	return nil
}
