package fakecluster

import (
	"context"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// FetchImages only shows to OnCall, which may take its time.
func (c *Cluster) FetchImages(ctx context.Context, images []string) {
	for _, image := range images {
		_ = c.called(ctx, "FetchImages", image) // a real one reports no failure either
	}
}

// Pulls is empty, since there is no registry.
func (c *Cluster) Pulls() evidence.Pulls { return evidence.Pulls{} }
