package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Sampler reads the cluster's state again and again. It uses consistent reads, not informers,
// whose caches go stale unseen while an API server restarts. Only one goroutine may use it.
type Sampler struct {
	Client kubernetes.Interface
	Pause  time.Duration
	// Availability names the Services to read besides those of APIServices and webhooks.
	Availability []evidence.Availability

	last time.Time
}

// Next reads the state, at least a pause after the last read. It waits out an API server that is down.
func (s *Sampler) Next(ctx context.Context) (evidence.State, error) {
	failure := errors.New("it did not answer")
	for {
		select {
		case <-ctx.Done():
			return evidence.State{}, fmt.Errorf("%w while waiting for the API server: %w", context.Cause(ctx), failure)
		case <-time.After(time.Until(s.last.Add(s.Pause))):
		}
		brief, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
		state, err := ReadState(brief, s.Client, s.Availability)
		cancel()
		s.last = time.Now()
		if err == nil {
			return state, nil
		}
		if ctx.Err() == nil {
			failure = cmp.Or(errors.Unwrap(err), err)
		}
	}
}
