package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// timeline puts a run on one axis: what was done, then the causes, then the symptoms, then all else.
func (l *ledger) timeline() report.Timeline {
	run := l.run
	if len(run.Steps) == 0 {
		return report.Timeline{}
	}
	start, end := run.Steps[0].From, run.Steps[len(run.Steps)-1].To
	mark := func(w evidence.Window, state, text string) report.Mark {
		at := func(t time.Time) float64 { return Seconds(min(t.Sub(start), end.Sub(start))) }
		return report.Mark{From: at(w.From), To: at(cmp.Or(w.To, end)), State: state, Text: l.local(text)}
	}
	steps := report.Lane{Kind: report.StepsLane, Label: "steps"}
	starts := report.Lane{Kind: report.APIServerLane, Label: "API server restarts"}
	evictions := report.Lane{Kind: report.EvictionLane, Label: "blocked evictions", Involved: true}
	for _, s := range run.Steps {
		steps.Marks = append(steps.Marks, mark(s.Window, "step", fmt.Sprintf("%d, %s", s.Index, s.Title)))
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
	lanes := slices.Concat([]report.Lane{steps, starts}, l.denialLanes(start, mark), l.workloadLanes(mark), []report.Lane{evictions})
	lanes = slices.DeleteFunc(lanes, func(lane report.Lane) bool { return lane.Marks == nil })
	return report.Timeline{Seconds: Seconds(end.Sub(start)), Lanes: lanes}
}

type marker func(w evidence.Window, state, text string) report.Mark

// denialLanes gives one for each denial that matters, and one for all that healed or were allowed.
func (l *ledger) denialLanes(start time.Time, mark marker) []report.Lane {
	var lanes []report.Lane
	harmless := report.Lane{Kind: report.DenialLane, Label: "healed and allowed denials"}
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
			at[id], lanes = len(lanes), append(lanes, report.Lane{Kind: report.DenialLane, Label: text, Involved: true})
		}
		for _, t := range append(slices.Clone(d.Times), d.Last) {
			lane := &lanes[at[id]]
			lane.Marks = appendNew(lane.Marks, mark(evidence.Window{From: t, To: t}, "denied", "denied"))
		}
	}
	return append(lanes, harmless)
}

func (l *ledger) workloadLanes(mark marker) (lanes []report.Lane) {
	changes := map[string][]evidence.Readiness{}
	for _, r := range l.run.Readiness {
		changes[l.local(r.Of.String())] = append(changes[l.local(r.Of.String())], r)
	}
	involved := map[string]bool{}
	for _, f := range l.findings {
		involved[f.Object] = involved[f.Object] || f.Status.Fails(true)
	}
	for _, s := range l.run.Steps {
		for _, workloads := range s.Workloads {
			for _, w := range workloads {
				involved[w.String()] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		lane := report.Lane{Kind: report.WorkloadLane, Label: name, Involved: involved[name]}
		for i, r := range changes[name] {
			w, state := evidence.Window{From: r.At}, "partly"
			if i+1 < len(changes[name]) {
				w.To = changes[name][i+1].At
			}
			switch r.Ready {
			case 0:
				state = "unready"
			case r.Live:
				state = "ready"
			}
			if m := mark(w, state, fmt.Sprintf("%d of %d ready", r.Ready, r.Live)); r.Live > 0 && m.To > m.From {
				lane.Marks = append(lane.Marks, m)
			}
		}
		lanes = append(lanes, lane)
	}
	return lanes
}
