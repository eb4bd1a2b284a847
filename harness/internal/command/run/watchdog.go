package run

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// infraError ends a run. Whatever was seen after since may be its doing.
type infraError struct {
	error
	since time.Time
}

func infraFaultOf(err error) *evidence.InfraFault {
	fault, is := errors.AsType[infraError](err)
	if !is {
		return nil
	}
	return &evidence.InfraFault{Since: fault.since, What: evidence.UnscrubbedText(fault.Error())}
}

// watchdog watches the nodes' containers.
type watchdog struct {
	checkNodes func(context.Context) error
	// abandon fails every later call to the cluster. Helm and discovery make many that take no context.
	abandon context.CancelCauseFunc
}

// guard ends what it runs as soon as a node dies, and prefers that, or an interrupt, to the error that followed.
func (w *watchdog) guard(outer context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	ended := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		if fault := w.watch(ctx, ended); fault != nil {
			cancel(fault)
			w.abandon(fault)
		}
	})
	err := do(ctx)
	close(ended)
	watching.Wait()
	if outer.Err() != nil {
		return infraError{context.Cause(outer), time.Now()}
	}
	return cmp.Or(context.Cause(ctx), err)
}

// watch returns at a fault, or at the engine's first answer after ended is closed.
func (w *watchdog) watch(ctx context.Context, ended <-chan struct{}) error {
	alive, tick := time.Now(), time.Tick(timing.NodeCheck)
	for {
		last := false
		select {
		case <-ended:
			last = true
		case <-tick:
		}
		asked := time.Now()
		err := w.checkNodes(ctx)
		switch {
		case ctx.Err() != nil, err == nil && last:
			return nil //nolint:nilerr // the context's own cause is the one to report
		case err == nil:
			alive = asked
		// A slow engine says nothing of the nodes.
		case !errors.Is(err, kind.ErrNoAnswer) || time.Since(alive) > timing.EngineSilence:
			return infraError{err, alive}
		}
	}
}
