package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// outage is how long something was unavailable during a step.
type outage struct {
	Of       evidence.Ref
	Duration time.Duration
	Limit    *time.Duration
	// Backends are the workloads behind it.
	Backends []evidence.Ref
	// Missing is true if the cluster has no such thing.
	Missing bool
}

// outages finds what was unavailable for longer than the scenario's limit.
func outages(m *moment) {
	if m.afterDrain() {
		return
	}
	for _, o := range outagesOf(m.run, m.step) {
		if o.Limit == nil || o.Duration <= *o.Limit || m.unhealthy.lackImages(o.Backends) {
			continue
		}
		f := m.about(finding.Unavailable, o.Of)
		length := o.Duration.Round(100 * time.Millisecond)
		f.Message = fmt.Sprintf("%s was unavailable for %s; the limit is %s", o.Of, length, *o.Limit)
		m.report(f)
		m.unhealthy.explain(f, o.Backends)
	}
}

// outagesOf times the API server, each APIService and webhook, and the Services that the scenario names.
func outagesOf(run *evidence.Run, step evidence.Step) []outage {
	if step.EndpointSamples == nil || step.Settled == nil {
		return nil
	}
	total := timeUnavailable(step.EndpointSamples)
	found := map[evidence.Ref]outage{evidence.APIServer: {Of: evidence.APIServer, Duration: total[evidence.APIServer]}}
	for _, e := range step.Settled.State.Endpoints {
		found[e.Ref] = outage{Of: e.Ref, Duration: total[e.Ref], Backends: e.Backends}
	}
	for _, a := range run.Availability {
		if a.Request != nil {
			continue // its requests say more than its endpoints do
		}
		duration, everAvailable := total[a.Of]
		found[a.Of] = outage{
			Of: a.Of, Duration: duration, Limit: a.Limit, Backends: found[a.Of].Backends, Missing: !everAvailable,
		}
	}
	byName := func(a, b outage) int { return cmp.Compare(a.Of.String(), b.Of.String()) }
	return slices.SortedFunc(maps.Values(found), byName)
}

// timeUnavailable has an entry for each thing that was ever available: something new is not out before then.
// While the API server is down, all else is taken to stay as it was.
func timeUnavailable(samples []evidence.EndpointSample) map[evidence.Ref]time.Duration {
	total, available := map[evidence.Ref]time.Duration{}, map[evidence.Ref]bool{}
	for i, sample := range samples {
		for ref := range total {
			// A sample that failed may have spent its whole time failing.
			if !available[ref] || ref == evidence.APIServer && !sample.Answered {
				total[ref] += sample.At.Sub(samples[i-1].At)
			}
		}
		if sample.Answered {
			clear(available)
		}
		available[evidence.APIServer] = sample.Answered
		for _, ref := range sample.Available {
			available[ref] = true
		}
		for ref := range available {
			total[ref] += 0
		}
	}
	return total
}
