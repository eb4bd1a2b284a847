package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// Samples are consistent reads, not informers, whose caches go stale unseen while an API server restarts.
const (
	sampleInterval = 500 * time.Millisecond
	sampleTimeout  = 10 * time.Second
)

// interval is longer for a guest, whose cluster has other work to do.
func (o *Observer) interval() time.Duration {
	if o.Guest != nil {
		return 4 * sampleInterval
	}
	return sampleInterval
}

// Next reads the cluster's state, at least a pause after the last read. It waits out an API server that is down.
// Only one goroutine may call it.
func (o *Observer) Next(ctx context.Context) (evidence.State, error) {
	last := errors.New("it did not answer")
	for {
		select {
		case <-ctx.Done():
			return evidence.State{}, fmt.Errorf("%w while waiting for the API server: %w", context.Cause(ctx), last)
		case <-time.After(time.Until(o.sampled.Add(o.interval()))):
		}
		brief, cancel := context.WithTimeout(ctx, sampleTimeout)
		state, err := ReadState(brief, o.quick, o.namedServices())
		cancel()
		if o.sampled = time.Now(); err == nil {
			return state, nil
		} else if ctx.Err() == nil {
			last = cmp.Or(errors.Unwrap(err), err)
		}
	}
}
