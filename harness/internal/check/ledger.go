package check

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// ledger gathers a run's findings, and gives each its status.
type ledger struct {
	run      *evidence.Run
	findings []*report.Finding
	byID     map[string][]*report.Finding
	// baseline holds the faults of the settled starting stack.
	baseline map[string]bool
	// usedAllowances is by index in run.Allow.
	usedAllowances map[int]bool
	errors         []string
	censuses       map[*evidence.Observation]*Census
	// upset is set while judging what was seen after one.
	upset *evidence.Upset
}

// doubtful is the status of what an upset may explain. It is told as an error, not as a finding.
const doubtful report.Status = "doubtful"

// asOf says when the things about to be judged were seen.
func (l *ledger) asOf(s evidence.Step, at time.Time) {
	if l.upset = nil; s.Upset != nil && !at.Before(s.Upset.Since) {
		l.upset = s.Upset
	}
}

func newLedger(run *evidence.Run) *ledger {
	return &ledger{
		run: run, byID: map[string][]*report.Finding{}, baseline: map[string]bool{}, usedAllowances: map[int]bool{},
		censuses: map[*evidence.Observation]*Census{},
	}
}

// local drops the cluster's random name from the names of nodes and static pods.
func (l *ledger) local(text string) string {
	if l.run.Cluster == "" {
		return text
	}
	return strings.ReplaceAll(text, l.run.Cluster+"-", "")
}

func (l *ledger) id(kind report.Kind, fields ...string) string {
	sum := sha256.Sum256([]byte(l.local(strings.Join(fields, "\x00"))))
	return fmt.Sprintf("%s-%x", kind, sum[:6])
}

func (l *ledger) about(kind report.Kind, step int, object evidence.Ref, identity ...string) *report.Finding {
	f := &report.Finding{ID: l.id(kind, append(identity, object.String())...), Kind: kind, Step: step, Object: l.local(object.String()), Count: 1}
	f.Namespace, f.Name = object.Namespace, l.local(object.Name)
	return f
}

// grade gives a real fault its status, unless it already has a milder one.
func (l *ledger) grade(f *report.Finding) {
	f.Message = l.local(f.Message)
	for i, m := range l.run.Allow {
		if slices.ContainsFunc(append(asDenials(*f), *f), func(f report.Finding) bool { return Matches(m, f) }) {
			l.usedAllowances[i] = true
			if f.Status != report.Healed {
				f.Status = report.Allowed
			}
			f.Reason = m.Reason
			return
		}
	}
	switch {
	case f.Status != "":
	case l.isBaseline(f.Step) || l.baseline[f.ID]:
		f.Status = report.Preexisting
	default:
		f.Status = report.Failing
	}
	// No outage makes a role refuse a call.
	if l.upset != nil && f.Status == report.Failing && f.Subject == "" {
		f.Status = doubtful
		l.cannotTell("step %d: %s, which may explain this: %s", f.Step, l.upset.What, f.Message)
	}
}

func (l *ledger) isBaseline(step int) bool { return step == 0 && !l.run.NoBaseline }

// list gives the findings as a report has them.
func (l *ledger) list() []report.Finding {
	findings := []report.Finding{}
	for _, f := range l.findings {
		f.CausedBy, f.Pods = report.OrEmpty(f.CausedBy), report.OrEmpty(f.Pods)
		findings = append(findings, *f)
	}
	return findings
}

// blame makes a finding a cause of another. The cause of a failing finding fails too.
func blame(cause, effect *report.Finding) {
	if cause.Status == doubtful {
		return
	}
	if !slices.Contains(effect.CausedBy, cause.ID) {
		effect.CausedBy = append(effect.CausedBy, cause.ID)
	}
	if effect.Status == report.Failing && cause.Status != report.Allowed {
		cause.Status = report.Failing
	}
}

// record keeps graded findings. One that recurs with the same status is told once, at its first step.
func (l *ledger) record(findings ...*report.Finding) {
	for _, f := range findings {
		if f.Status == doubtful {
			continue
		}
		// A restart while the stack came up is no habit of the settled stack, and excuses no later one.
		if f.Step == 0 && f.Status == report.Preexisting && f.Kind != report.Unhealthy {
			l.baseline[f.ID] = true
		}
		i := slices.IndexFunc(l.byID[f.ID], func(earlier *report.Finding) bool { return earlier.Status == f.Status })
		if i < 0 {
			l.findings, l.byID[f.ID] = append(l.findings, f), append(l.byID[f.ID], f)
			continue
		}
		earlier := l.byID[f.ID][i]
		earlier.Pods = union(earlier.Pods, f.Pods)
		if earlier.Step == f.Step {
			earlier.CausedBy = union(earlier.CausedBy, f.CausedBy)
		}
		if f.Kind == report.Denial {
			earlier.Count += f.Count
			earlier.Message = l.local(denialMessage(earlier))
		}
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (l *ledger) cannotTell(format string, args ...any) {
	if message := l.local(fmt.Sprintf(format, args...)); !slices.Contains(l.errors, message) {
		l.errors = append(l.errors, message)
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
