package fakecluster

import (
	"context"
	"net/http"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
)

// OnProbe has f answer each probe, in place of any earlier f. Without one, every probe succeeds,
// and shows no certificate.
func (c *Cluster) OnProbe(f func(kind.Probe) kind.ProbeResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onProbe = f
}

// Probe reaches nothing: the fake has no network.
func (c *Cluster) Probe(_ context.Context, _ string, probe kind.Probe) (kind.ProbeResult, error) {
	c.mu.Lock()
	answer := c.onProbe
	c.mu.Unlock()
	if answer == nil {
		return kind.ProbeResult{Status: http.StatusOK, HasBody: true}, nil
	}
	return answer(probe), nil
}
