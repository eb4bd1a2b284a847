package fakecluster

import (
	"context"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// CPUWaits has none: the fake's pods need no processor.
func (c *Cluster) CPUWaits(context.Context, string) (map[string]evidence.CPUWait, error) {
	return map[string]evidence.CPUWait{}, nil
}
