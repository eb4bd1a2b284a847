package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Samples are consistent reads, not informers, whose caches go stale unseen while an API server restarts.
const (
	sampleInterval = 400 * time.Millisecond
	sampleTimeout  = 10 * time.Second
)

type samples struct {
	state evidence.State
	err   error
	// taken is closed, and replaced, at each sample.
	taken chan struct{}
}

func (o *Observer) sample(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	state, err := ReadState(ctx, o.quick, o.namedServices())
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outages.add(state, err == nil)
	close(o.samples.taken)
	o.samples = samples{state, err, make(chan struct{})}
}

// Next gives the first state that was read wholly after the call. It waits out an API server that is down.
func (o *Observer) Next(ctx context.Context) (evidence.State, error) {
	asked, last := time.Now(), errors.New("it did not answer")
	for {
		o.mu.Lock()
		s := o.samples
		o.mu.Unlock()
		if s.err == nil && s.state.At.After(asked) {
			return s.state, nil
		}
		last = cmp.Or(s.err, last)
		select {
		case <-ctx.Done():
			return evidence.State{}, fmt.Errorf("%w while waiting for the API server: %w", context.Cause(ctx), last)
		case <-s.taken:
		}
	}
}

func availabilityRef(a scenario.Availability) evidence.Ref {
	if namespace, name, ok := strings.Cut(a.Service, "/"); ok {
		return evidence.Ref{Kind: "Service", Namespace: namespace, Name: name}
	} else if a.Webhook != "" {
		return evidence.Ref{Kind: "Webhook", Name: a.Webhook}
	}
	return evidence.Ref{Kind: "APIService", Name: a.APIService}
}

func (o *Observer) namedServices() []evidence.Ref {
	var services []evidence.Ref
	for _, a := range o.Availability {
		if a.Service != "" {
			services = append(services, availabilityRef(a))
		}
	}
	return services
}

var apiServer = evidence.Ref{Kind: "APIServer", Name: "kubernetes"}

// outages adds up the time between samples. While the API server is down, all else is taken to stay as it was.
type outages struct {
	last     time.Time
	apiDown  bool
	current  map[evidence.Ref]evidence.Endpoint
	total    map[evidence.Ref]time.Duration
	everUp   map[evidence.Ref]bool
	counting bool
}

func (t *outages) add(state evidence.State, answered bool) {
	now := time.Now()
	if t.counting {
		for ref := range t.everUp {
			if !t.current[ref].Available {
				t.total[ref] += now.Sub(t.last)
			}
		}
		// A sample that failed may have spent its whole time failing.
		if t.apiDown || !answered {
			t.total[apiServer] += now.Sub(t.last)
		}
	}
	if t.last, t.apiDown = now, !answered; !answered {
		return
	}
	if t.everUp == nil {
		t.everUp = map[evidence.Ref]bool{}
	}
	t.current = map[evidence.Ref]evidence.Endpoint{}
	for _, e := range state.Endpoints {
		// Something new is not out before it has first been up.
		if t.current[e.Ref] = e; e.Available {
			t.everUp[e.Ref] = true
		}
	}
}

// TimeOutages starts the clocks at zero.
func (o *Observer) TimeOutages() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.outages.total, o.outages.counting, o.outages.last = map[evidence.Ref]time.Duration{}, true, time.Now()
}

// Outages stops the clocks and reads them.
func (o *Observer) Outages() []evidence.Outage {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := &o.outages
	t.counting = false
	found := map[evidence.Ref]evidence.Outage{apiServer: {Of: apiServer, Duration: t.total[apiServer]}}
	for ref, e := range t.current {
		found[ref] = evidence.Outage{Of: ref, Duration: t.total[ref], Backends: e.Backends}
	}
	for _, a := range o.Availability {
		ref := availabilityRef(a)
		e, exists := t.current[ref]
		found[ref] = evidence.Outage{Of: ref, Duration: t.total[ref], Limit: a.MaxUnavailable, Backends: e.Backends, Missing: !t.everUp[ref] && (!exists || !e.Available)}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b evidence.Outage) int { return cmp.Compare(a.Of.String(), b.Of.String()) })
}
