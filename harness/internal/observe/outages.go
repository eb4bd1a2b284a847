package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

var apiServer = evidence.Ref{Kind: "APIServer", Name: "kubernetes"}

func availabilityRef(a scenario.Availability) evidence.Ref {
	if namespace, name, ok := strings.Cut(a.Service, "/"); ok {
		return serviceRef(namespace, name)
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

// outages adds up the time between samples. While the API server is down, all else is taken to stay as it was.
type outages struct {
	last time.Time
	// up has an entry for each thing that has ever been up: something new is not out before then.
	up    map[evidence.Ref]bool
	total map[evidence.Ref]time.Duration
}

func (t *outages) add(now time.Time, endpoints []evidence.Endpoint, answered bool) {
	for ref, up := range t.up {
		// A sample that failed may have spent its whole time failing.
		if !up || ref == apiServer && !answered {
			t.total[ref] += now.Sub(t.last)
		}
	}
	if t.last, t.up[apiServer] = now, answered; !answered {
		return
	}
	for ref := range t.up {
		t.up[ref] = ref == apiServer
	}
	for _, e := range endpoints {
		if e.Available {
			t.up[e.Ref] = true
		}
	}
}

// TimeOutages times the outages of the API server, each APIService and webhook, and the named Services.
// The function that it returns stops the clocks and reads them, for what exists in the given state.
func (o *Observer) TimeOutages(ctx context.Context) func(evidence.State) []evidence.Outage {
	t := outages{up: map[evidence.Ref]bool{}, total: map[evidence.Ref]time.Duration{}}
	sample := func(ctx context.Context) {
		brief, cancel := context.WithTimeout(ctx, sampleTimeout)
		defer cancel()
		r := &reader{client: o.quick}
		if endpoints := r.endpoints(brief, o.namedServices(), podIndex{}); ctx.Err() == nil {
			t.add(time.Now(), endpoints, r.err == nil)
		}
	}
	sample(ctx) // before the step's action can take anything down
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		every(ctx, sampleInterval, func() { sample(ctx) })
	}()
	return func(state evidence.State) []evidence.Outage {
		stop()
		<-stopped
		found := map[evidence.Ref]evidence.Outage{apiServer: {Of: apiServer, Duration: t.total[apiServer]}}
		for _, e := range state.Endpoints {
			found[e.Ref] = evidence.Outage{Of: e.Ref, Duration: t.total[e.Ref], Backends: e.Backends}
		}
		for _, a := range o.Availability {
			ref := availabilityRef(a)
			_, everUp := t.up[ref]
			found[ref] = evidence.Outage{Of: ref, Duration: t.total[ref], Limit: a.MaxUnavailable, Backends: found[ref].Backends, Missing: !everUp}
		}
		return slices.SortedFunc(maps.Values(found), func(a, b evidence.Outage) int { return cmp.Compare(a.Of.String(), b.Of.String()) })
	}
}
