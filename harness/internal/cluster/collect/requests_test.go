package collect

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// slowNode takes a fixed time over each request, and counts them.
type slowNode struct {
	takes time.Duration
	sent  atomic.Int32
}

func (n *slowNode) Probe(context.Context, string, kind.Probe) (kind.ProbeResult, error) {
	n.sent.Add(1)
	time.Sleep(n.takes)
	return kind.ProbeResult{}, nil
}

func TestRequestsKeepTheirRateThroughTimeoutsAndDoNotPileUpOnAStarvedNode(t *testing.T) {
	for takes, want := range map[time.Duration]int32{timing.RequestTimeout: 50, time.Minute: 16} {
		synctest.Test(t, func(t *testing.T) {
			node := &slowNode{takes: takes}
			entry := evidence.Availability{Of: serviceRef("a", "shop"), Request: &evidence.Request{Protocol: "tcp", Port: 80}}
			requests := NewRequests(clientServing(t, shopUnder(`{"policyTypes": ["Egress"]}`)), node, "first", []evidence.Availability{entry})
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			requests.Run(ctx)
			assert.InDelta(t, want, node.sent.Load(), 1, takes)
		})
	}
}
