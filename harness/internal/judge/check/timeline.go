package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// timeline puts a run on one axis: what was done, then the causes, then the symptoms, then all else.
func (l *ledger) timeline() result.Timeline {
	run := l.run
	if len(run.Steps) == 0 {
		return result.Timeline{}
	}
	start, end := run.Steps[0].From, run.Steps[len(run.Steps)-1].To
	mark := func(w evidence.Window, state, text string) result.Mark {
		at := func(t time.Time) float64 { return Seconds(min(t.Sub(start), end.Sub(start))) }
		return result.Mark{From: at(w.From), To: at(cmp.Or(w.To, end)), State: state, Text: l.local(text)}
	}
	steps := result.Lane{Kind: result.StepsLane, Label: "steps"}
	starts := result.Lane{Kind: result.APIServerLane, Label: "API server restarts"}
	evictions := result.Lane{Kind: result.EvictionLane, Label: "blocked evictions", Involved: true}
	drains := result.Lane{Kind: result.DrainLane, Label: "drains", Involved: true}
	for _, s := range run.Steps {
		steps.Marks = append(steps.Marks, mark(s.Window, "step", fmt.Sprintf("%d, %s", s.Index, s.Title)))
		for _, d := range drainSpans(s) {
			drains.Marks = append(drains.Marks, mark(d.Window, "drain", d.title))
		}
		for _, b := range blocksOf(s) {
			text := fmt.Sprintf("%s on %s: %s", b.Pod, b.Node, explanations[b.Cause])
			evictions.Marks = append(evictions.Marks, mark(evidence.Window{From: b.At, To: b.At}, "blocked", text))
		}
	}
	for _, w := range run.APIServerStarts {
		if w.From.After(start) {
			starts.Marks = append(starts.Marks, mark(w, "restart", "an API server starts"))
		}
	}
	lanes := slices.Concat(
		[]result.Lane{steps, drains, starts}, l.denialLanes(start, mark), l.workloadLanes(mark), l.requestLanes(mark),
		[]result.Lane{evictions},
	)
	lanes = slices.DeleteFunc(lanes, func(lane result.Lane) bool { return lane.Marks == nil })
	return result.Timeline{Seconds: Seconds(end.Sub(start)), Lanes: lanes}
}

type marker func(w evidence.Window, state, text string) result.Mark

// drainSpan is a time in which the run was draining nodes.
type drainSpan struct {
	evidence.Window
	title string
	// evicted holds the workloads that lost a pod to it.
	evicted map[evidence.Ref]bool
}

// drainSpans gives each node's drain in a Kubernetes upgrade, and the step's whole trial as one.
func drainSpans(step evidence.Step) (spans []drainSpan) {
	trial := drainSpan{title: "cordon", evicted: map[evidence.Ref]bool{}}
	for _, d := range step.Drains {
		span := &trial
		switch d.Kind {
		case evidence.DryRun:
			continue
		case evidence.Roll:
			spans = append(spans, drainSpan{title: "drain of " + d.Node, evicted: map[evidence.Ref]bool{}})
			span = &spans[len(spans)-1]
		case evidence.Trial:
			trial.title = "trial drain"
		}
		span.From, span.To = cmp.Or(span.From, d.From), cmp.Or(d.To, step.To)
		for _, e := range d.Evictions {
			if !e.DryRun && e.Answer.OK() {
				span.evicted[e.Pod.Workload] = true
			}
		}
	}
	if step.Settled != nil && step.Drained != nil {
		trial.To = step.Drained.State.At // the evicted pods are back by then
	}
	if !trial.From.IsZero() {
		spans = append(spans, trial)
	}
	return spans
}

// denialLanes gives one for each denial that matters, and one for all that healed or were allowed.
func (l *ledger) denialLanes(start time.Time, mark marker) []result.Lane {
	var lanes []result.Lane
	harmless := result.Lane{Kind: result.DenialLane, Label: "healed and allowed denials"}
	at := map[string]int{}
	for _, d := range l.run.Denials() {
		denial := l.denialFinding(0, d)
		id, text := denial.ID, l.local(rbac.Short(denial.Subject)+" may not "+denial.Action())
		if !IsRBACDenial(d) || d.Last.Before(start) {
			continue
		}
		if !slices.ContainsFunc(l.byID[id], func(f *finding.Finding) bool { return f.Status.Fails(true) }) {
			harmless.Marks = append(harmless.Marks, mark(evidence.Window{From: d.Last, To: d.Last}, "harmless", text))
			continue
		}
		if _, seen := at[id]; !seen {
			at[id], lanes = len(lanes), append(lanes, result.Lane{Kind: result.DenialLane, Label: text, Involved: true})
		}
		for _, t := range append(slices.Clone(d.Times), d.Last) {
			lane := &lanes[at[id]]
			lane.Marks = appendNew(lane.Marks, mark(evidence.Window{From: t, To: t}, "denied", "denied"))
		}
	}
	return append(lanes, harmless)
}

func (l *ledger) workloadLanes(mark marker) (lanes []result.Lane) {
	changes := map[string][]evidence.Readiness{}
	for _, r := range l.run.Readiness {
		changes[l.local(r.Of.String())] = append(changes[l.local(r.Of.String())], r)
	}
	involved := map[string]bool{}
	faults := map[string][]evidence.Window{}
	for _, f := range l.findings {
		involved[f.Object] = involved[f.Object] || f.Status.Fails(true)
		if f.Kind == finding.Unhealthy && f.Step < len(l.run.Steps) {
			faults[f.Object] = append(faults[f.Object], l.run.Steps[f.Step].Window)
		}
	}
	var drains []drainSpan
	for _, s := range l.run.Steps {
		drains = append(drains, drainSpans(s)...)
		for _, workloads := range s.Workloads {
			for _, w := range workloads {
				involved[w.String()] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		lanes = append(lanes, result.Lane{
			Kind: result.WorkloadLane, Label: name, Involved: involved[name],
			Marks: readinessMarks(changes[name], faults[name], drains, mark),
		})
	}
	return lanes
}

// readinessMarks draws one workload. faults are the steps in which it was found unhealthy.
func readinessMarks(changes []evidence.Readiness, faults []evidence.Window, drains []drainSpan, mark marker) (marks []result.Mark) {
	excuse := ""
	for i, r := range changes {
		if i == 0 || allReady(changes[i-1]) {
			excuse = excuseFor(changes[i:], i == 0, faults, drains)
		}
		w, state, text := evidence.Window{From: r.At}, "partly", fmt.Sprintf("%d of %d ready", r.Ready, r.Live)
		if i+1 < len(changes) {
			w.To = changes[i+1].At
		}
		switch {
		case allReady(r):
			state = "ready"
		case excuse == "moved":
			state, text = excuse, text+", moved by the drain"
		case excuse == "starting":
			state, text = excuse, "starting, "+text
		case r.Ready == 0:
			state = "unready"
		}
		if m := mark(w, state, text); r.Live > 0 && m.To > m.From {
			marks = append(marks, m)
		}
	}
	return marks
}

func allReady(r evidence.Readiness) bool { return r.Live > 0 && r.Ready == r.Live }

// excuseFor gives the state of a stretch that begins with unready pods, if it is no fault: they were new, or a drain
// had evicted them, and they got better with no finding against them.
func excuseFor(stretch []evidence.Readiness, isNew bool, faults []evidence.Window, drains []drainSpan) string {
	first := stretch[0]
	end := slices.IndexFunc(stretch, allReady)
	if end < 0 && first.Of.Kind == "Job" && stretch[len(stretch)-1].Live == 0 {
		end = len(stretch) - 1 // it ended before it was ever Ready
	}
	if end < 0 {
		return ""
	}
	during := evidence.Window{From: first.At, To: stretch[end].At}
	overlaps := func(w evidence.Window) bool { return w.Holds(during.From, 0, 0) || during.Holds(w.From, 0, 0) }
	movedBy := func(d drainSpan) bool { return d.Holds(first.At, 0, 0) && d.evicted[first.Of] }
	switch {
	case slices.ContainsFunc(faults, overlaps):
		return ""
	case isNew:
		return "starting"
	case slices.ContainsFunc(drains, movedBy):
		return "moved"
	}
	return ""
}

// requestLanes shows what each of the scenario's requests got, from the first step on.
func (l *ledger) requestLanes(mark marker) (lanes []result.Lane) {
	for i, a := range l.run.Availability {
		if a.Request == nil {
			continue
		}
		lane := result.Lane{Kind: result.RequestLane, Label: describeRequest(a), Involved: true}
		for _, sample := range l.requestSamples(i) {
			state, text := "failed", failureOf(sample, *a.Request)
			switch {
			case text == "":
				state, text = "answered", "succeeds"
			case sample.Error != "": // the text differs from one to the next
				text = "no answer"
			}
			m := mark(evidence.Window{From: sample.From, To: sample.To.Add(timing.Request)}, state, text)
			last := len(lane.Marks) - 1
			if last >= 0 && lane.Marks[last].Text == m.Text && m.From-lane.Marks[last].To < timing.RequestTimeout.Seconds() {
				lane.Marks[last].To = m.To
			} else {
				lane.Marks = append(lane.Marks, m)
			}
		}
		lanes = append(lanes, lane)
	}
	return lanes
}

func (l *ledger) requestSamples(index int) (sent []evidence.RequestSample) {
	for step, o := range l.run.Observations() {
		for _, log := range l.inventoryOf(o).Requests {
			for _, sample := range log.Samples {
				if step > 0 && log.Index == index && sample.Sent {
					sent = append(sent, sample)
				}
			}
		}
	}
	return sent
}
