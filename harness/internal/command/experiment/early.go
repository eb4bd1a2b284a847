package experiment

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

// earlyRun was begun beside another run, before it was known to be needed. It counts only once it is asked for.
type earlyRun struct {
	cancel  context.CancelFunc
	done    chan struct{}
	outcome *outcome
}

func (e *earlyRun) isDone() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// spare is how many runs may be early. None may if clusters are kept, since one that is not needed would stay.
func (t *Trial) spare() int {
	if t.options.Keep {
		return 0
	}
	return max(t.Parallel-1, 0)
}

// runBeside makes a run, and meanwhile begins those that are likely to follow it. dropEarly must follow.
func (t *Trial) runBeside(ctx context.Context, s *suite.Scenario, from int, likely ...*suite.Scenario) *outcome {
	own := t.early[s]
	delete(t.early, s)
	if own == nil || !own.isDone() { // an answer that is at hand may make the others needless
		t.beginEarly(ctx, likely)
	}
	if own == nil {
		return t.run(ctx, s, from, nil)
	}
	<-own.done
	own.cancel()
	return t.ran(own.outcome, from)
}

// beginEarly takes the likeliest first. It ends the early runs that are no longer among them.
func (t *Trial) beginEarly(ctx context.Context, likely []*suite.Scenario) {
	likely = likely[:min(len(likely), t.spare())]
	t.dropEarly(likely...)
	for _, s := range likely {
		if t.early[s] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		e := &earlyRun{cancel: cancel, done: make(chan struct{})}
		t.early[s] = e
		go func() {
			defer close(e.done)
			e.outcome = t.runner(ctx, s, nil)
		}()
	}
}

// dropEarly ends the early runs, all but those named, and waits until their clusters are gone.
func (t *Trial) dropEarly(keep ...*suite.Scenario) {
	var dropped []*earlyRun
	for s, e := range t.early {
		if !slices.Contains(keep, s) {
			e.cancel()
			dropped = append(dropped, e)
			delete(t.early, s)
		}
	}
	for _, e := range dropped {
		<-e.done
		result := e.outcome.result
		t.options.Progress.Done(result.Name, "not needed, so it is left out")
		if result.Evidence == "" {
			continue
		}
		if err := outdir.RemoveEvidence(filepath.Join(t.options.Out, result.Evidence)); err != nil {
			t.options.Progress.Done(result.Name, err.Error())
		}
	}
}
