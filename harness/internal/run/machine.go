package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
)

const (
	nodeCheckEvery = 10 * time.Second
	// longSilence is more than a busy machine explains.
	longSilence = 20 * time.Second
	// longestBackoff is client-go's, with its jitter.
	longestBackoff = time.Minute
)

// machineFault ends a run. Whatever was seen after since may be its doing.
type machineFault struct {
	error
	since time.Time
}

// guarded ends what it runs as soon as a node dies, and prefers that, or an interrupt, to the error that followed.
func (r *runner) guarded(ctx context.Context, do func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive := time.Now()
	look := func() {
		asked := time.Now()
		if dead := r.cluster.CheckNodes(watched); dead != nil {
			cancel(machineFault{dead, alive})
			r.abandon(dead)
		}
		alive = asked
	}
	ended := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for tick := time.Tick(nodeCheckEvery); watched.Err() == nil; look() {
			select {
			case <-ended:
				look()
				return
			case <-tick:
			}
		}
	})
	err := do(watched)
	close(ended)
	if watching.Wait(); ctx.Err() != nil {
		return machineFault{context.Cause(ctx), time.Now()}
	}
	return cmp.Or(context.Cause(watched), err)
}

// upset gives what befell a step through no doing of its own: the fault that ended it, or an API server that went away.
func (r *runner) upset(ended error) *evidence.Upset {
	var first *evidence.Upset
	consider := func(since time.Time, what string) {
		if first == nil || since.Before(first.Since) {
			first = &evidence.Upset{Since: since, What: evidence.Quoted(what)}
		}
	}
	if fault, ok := errors.AsType[machineFault](ended); ok {
		consider(fault.since, fault.Error())
	}
	if stage := r.stage(); stage.Hops != nil || stage.Run != nil {
		return first
	}
	step, glance := r.current(), r.observer.Glance()
	for _, silence := range glance.Silences {
		if silence.To.After(step.From) && silence.Length() >= longSilence {
			consider(silence.From, fmt.Sprintf("the API server did not answer for %s", silence.Length().Round(time.Second)))
		}
	}
	for _, start := range glance.APIServerStarts {
		if start.From.After(step.From) {
			consider(start.From.Add(-longSilence), "an API server restarted")
		}
	}
	return first
}

// clientsBack is when all clients will have tried again after the API server's silences. One backs off for about as long as it has been failing.
func clientsBack(glance observe.Glance) (at time.Time) {
	for _, silence := range glance.Silences {
		if back := silence.To.Add(min(silence.Length(), longestBackoff)); back.After(at) {
			at = back
		}
	}
	return at
}
