package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// step judges a step at its end, and then again after its trial drain. Causes are linked
// before anything is recorded, because a link can change a status.
func (l *ledger) step(s evidence.Step) {
	var suspects []suspect
	var seen []*report.Finding
	ill := illness{}
	observe := func(o *evidence.Observation) {
		if o != nil {
			l.asOf(s, o.State.At)
			suspects = slices.Concat(l.denials(s.Index, o), l.oldAPIs(s.Index, o))
			seen = slices.Concat(l.revoked(s.Index, o), l.unhealthy(s.Index, o, newLineup(suspects), ill), l.network(s.Index, o, ill))
		}
	}
	record := func(more ...*report.Finding) {
		for _, suspect := range suspects {
			l.record(suspect.Finding)
		}
		l.record(slices.Concat(seen, more)...)
	}
	observe(s.Settled)
	outages, blocks := l.outages(s, ill), l.blocks(s, ill)
	record(slices.Concat(outages, blocks, l.failure(s, suspects, ill, blocks))...)
	if s.Drained != nil {
		observe(s.Drained)
		record()
	}
}

var explanations = map[string]string{
	OverlappingBudgets:  "more than one budget covers the pod",
	NeverAllows:         "it can never allow an eviction",
	BudgetBroken:        "its controller cannot work it out",
	NowhereToReschedule: "an evicted pod has nowhere to go",
	UnreadyPods:         "too few of its pods are ready",
	Refused:             "the eviction is still refused",
	WillNotTerminate:    "it was evicted and has not gone",
}

func (l *ledger) blocks(s evidence.Step, ill illness) []*report.Finding {
	var findings []*report.Finding
	for _, b := range s.Blocks {
		if b.Cause == UnreadyPods && ill.unpulled(b.Workloads) {
			continue
		}
		l.asOf(s, b.At)
		object := slices.Concat(b.Budgets, b.Workloads, []evidence.Ref{b.Pod})[0]
		f := l.about(report.Undrainable, s.Index, object, b.Cause)
		who := object.String()
		for _, other := range b.Budgets[min(1, len(b.Budgets)):] {
			who += ", with " + other.Name + ","
		}
		f.Message = fmt.Sprintf("%s blocks the drain of %s: %s", who, b.Node, explanations[b.Cause])
		f.Cause, f.Pods, f.Quote = b.Cause, []string{b.Pod.Name}, "evicting "+b.Pod.Name+": "+string(b.Message)
		if b.Roll {
			f.Status = report.Failing
		}
		if l.grade(f); b.Cause == UnreadyPods || b.Cause == NowhereToReschedule {
			ill.blame(b.Workloads, f)
		}
		findings = append(findings, f)
	}
	return findings
}

func (l *ledger) outages(s evidence.Step, ill illness) []*report.Finding {
	var findings []*report.Finding
	for _, o := range s.Outages {
		if o.Limit == nil || o.Duration <= *o.Limit || ill.unpulled(o.Backends) {
			continue
		}
		f := l.about(report.TooLongOut, s.Index, o.Of)
		f.Message = fmt.Sprintf("%s was unavailable for %s; the limit is %s", o.Of, o.Duration.Round(100*time.Millisecond), *o.Limit)
		l.grade(f)
		ill.blame(o.Backends, f)
		findings = append(findings, f)
	}
	return findings
}

func (l *ledger) failure(s evidence.Step, suspects []suspect, ill illness, blocks []*report.Finding) []*report.Finding {
	if s.Failure == nil {
		return nil
	}
	summary, detail, _ := strings.Cut(string(s.Failure.Message), "\n")
	if s.Index == 0 {
		l.cannotTell("the starting stack could not be installed: %s", s.Failure.Message)
		return nil
	}
	if s.Failure.Inconclusive {
		l.cannotTell("step %d failed, perhaps only because the machine is overloaded: %s", s.Index, s.Failure.Message)
		return nil
	}
	if ill.unpulled(slices.Collect(maps.Keys(ill))) {
		l.cannotTell("step %d failed while an image could not be pulled: %s", s.Index, s.Failure.Message)
		return nil
	}
	l.upset = s.Upset // nothing says when it failed
	f := &report.Finding{ID: l.id(report.UpgradeFailed, fmt.Sprint(s.Index), s.Failure.Component), Kind: report.UpgradeFailed, Step: s.Index, Count: 1}
	f.Name, f.Quote, f.Message = s.Failure.Component, detail, cmp.Or(s.Failure.Component, s.Title)+" failed: "+summary
	l.grade(f)
	newLineup(suspects).blameCalls(s.Failure.Hooks, f, anyPod, true)
	ill.blame(slices.Concat(s.Failure.Hooks, s.Workloads[s.Failure.Component]), f)
	for _, block := range blocks {
		blame(block, f)
	}
	return []*report.Finding{f}
}
