package check

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// requests finds those that still fail at the end of a step or a drain, or that failed for longer than their limit.
func requests(m *moment) {
	for i, a := range m.run.Availability {
		if a.Request == nil || !m.now.taken {
			continue
		}
		tally, backends := tallyOf(m.seen, i, a), slices.Concat(m.now.services[a.Of].Backends, m.before.services[a.Of].Backends)
		name := describeRequest(a)
		f := m.about(finding.Unavailable, a.Of, name)
		f.Count, f.Quote = max(1, tally.failed), tally.lastFailure
		limit, cause, when := a.Limit, finding.OverLimit, "in the step"
		if m.afterDrain() {
			limit, cause, when = a.DrainLimit, finding.OverLimitInDrain, "in the trial drain"
		}
		switch {
		case m.atStart() && (tally.failsAtEnd || tally.sent == 0):
			m.cannotTell("%s does not succeed on the starting stack: %s%s",
				name, cmp.Or(tally.lastFailure, tally.unsent), tally.underPolicy())
			m.mayRecover(f)
			continue
		case m.atStart() || m.unhealthy.lackImages(backends):
			continue
		case tally.unsentAtEnd || tally.sent == 0:
			m.cannotTell("step %d: %s could not be sent: %s", m.step.Index, name, cmp.Or(tally.unsent, "no answer came"))
			continue
		case tally.failsAtEnd:
			f.Cause, f.Message = finding.RequestsFail, fmt.Sprintf("%s now gets %s", name, tally.lastFailure)
			f.Quote = fmt.Sprintf("%d of %d requests failed %s, and the last still does", tally.failed, tally.sent, when)
			m.mayRecover(f)
		case limit != nil && tally.duration > *limit:
			f.ID, f.Cause = m.id(finding.Unavailable, cause, name), cause
			f.Message = fmt.Sprintf("%s failed for %s %s; the limit is %s", name, tally.duration.Round(100*time.Millisecond), when, *limit)
		default:
			continue
		}
		f.Message += tally.underPolicy()
		causes := m.troubleOf(backends)
		if m.unhealthy[a.Of] != nil {
			causes = []*finding.Finding{m.unhealthy[a.Of]}
		}
		m.reportEffect(f, causes)
	}
	if m.isFinal() {
		m.coverRequests()
	}
}

// describeRequest gives "http://shop.test/ping through Service traefik/traefik:80".
func describeRequest(a evidence.Availability) string {
	r := a.Request
	if r.Protocol == "tcp" {
		return fmt.Sprintf("a connection to %s:%d", a.Of, r.Port)
	}
	return fmt.Sprintf("%s://%s%s through %s:%d", r.Protocol, r.Host, r.Path, a.Of, r.Port)
}

// tally sums up the requests of one entry in one observation.
type tally struct {
	sent, failed int
	failures     map[string]int
	duration     time.Duration
	// lastFailure is the last wrong answer, and unsent why a request was last not sent.
	lastFailure, unsent     string
	failsAtEnd, unsentAtEnd bool
	policy                  string
}

// underPolicy ends a message about requests that did not go to the Service's own address.
func (t *tally) underPolicy() string {
	if t.policy == "" {
		return ""
	}
	return " (sent to each pod from its own node, because of NetworkPolicy " + t.policy + ")"
}

func tallyOf(o *evidence.Observation, index int, a evidence.Availability) tally {
	t := tally{failures: map[string]int{}}
	if o == nil || o.Inventory == nil {
		return t
	}
	for _, log := range o.Inventory.Requests {
		if log.Index != index {
			continue
		}
		t.policy = log.Policy
		for _, sample := range log.Samples {
			t.add(sample, *a.Request)
		}
	}
	return t
}

func (t *tally) add(sample evidence.RequestSample, want evidence.Request) {
	t.unsentAtEnd = !sample.Sent
	if !sample.Sent {
		t.unsent = string(sample.Error)
		return
	}
	t.sent += sample.Count
	failure := failureOf(sample, want)
	t.failsAtEnd = failure != ""
	if failure != "" {
		t.failed += sample.Count
		if sample.Error != "" { // the text differs from one to the next
			t.failures["no answer"] += sample.Count
		} else {
			t.failures[failure] += sample.Count
		}
		t.duration += sample.Length() + timing.Request
		t.lastFailure = failure
	}
}

func failureOf(sample evidence.RequestSample, want evidence.Request) string {
	switch {
	case sample.Error != "":
		return "no answer: " + string(sample.Error)
	case sample.Status != want.Status:
		return strings.TrimSpace(fmt.Sprintf("%d %s", sample.Status, http.StatusText(sample.Status)))
	case sample.LacksBody:
		return fmt.Sprintf("a body without %q", want.Body)
	}
	return ""
}

// requestOutages times each request's failures in a step and its drain.
func requestOutages(run *evidence.Run, step evidence.Step) (all []result.Unavailable) {
	for i, a := range run.Availability {
		if a.Request != nil && step.Index > 0 && step.Settled != nil {
			all = append(all, result.Unavailable{
				Object: describeRequest(a), Seconds: Seconds(tallyOf(step.Settled, i, a).duration),
				SecondsInDrain: Seconds(tallyOf(step.Drained, i, a).duration),
			})
		}
	}
	return all
}

func (m *moment) coverRequests() {
	declared := false
	for i, a := range m.run.Availability {
		if a.Request == nil {
			continue
		}
		declared = true
		total := result.Requests{Request: describeRequest(a), Failures: map[string]int{}}
		for step, o := range m.run.Observations() {
			t := tallyOf(o, i, a)
			if step == 0 || t.sent == 0 {
				continue
			}
			total.Sent += t.sent
			total.Failed += t.failed
			total.FailsAtEnd = t.failsAtEnd
			for failure, count := range t.failures {
				total.Failures[failure] += count
			}
		}
		m.requests = append(m.requests, total)
	}
	// Every cluster has two Services of its own.
	if !declared && !m.run.External && m.now.Work == nil && len(m.now.Services) > 2 {
		m.unseen("what the Services answer: no request is declared under availability")
	}
}
