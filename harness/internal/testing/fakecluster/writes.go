package fakecluster

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Write is a request through RESTConfig that was no read, whatever its answer.
type Write struct {
	rbac.Call
	DryRun bool
}

// Writes lists them in order.
func (c *Cluster) Writes() []Write {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

func (c *Cluster) noteWrite(r Request) {
	if !slices.Contains([]string{"get", "list", "watch"}, r.Verb) {
		c.writes = append(c.writes, Write{r.Call, r.IsDryRun()})
	}
}

// IsDryRun also looks in an eviction's own options.
func (r Request) IsDryRun() bool {
	var eviction policyv1.Eviction
	if r.Subresource == "eviction" {
		_ = decodeInto(r.Body, &eviction) // the server refuses one that does not decode
	}
	return r.query("dryRun") != "" || eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0
}
