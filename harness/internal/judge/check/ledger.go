package check

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// ledger gathers a run's findings, and gives each its status.
type ledger struct {
	run      *evidence.Run
	findings []*finding.Finding
	byID     map[string][]*finding.Finding
	// baseline holds the IDs of the settled starting stack's faults.
	baseline map[string]bool
	// crashLoops holds, by workload, the failing finding about its restarts.
	crashLoops map[evidence.Ref]crashLoop
	// usedAllowances is by index in run.Allow.
	usedAllowances map[int]bool
	errors         []string
	notes          []string
	indexes        map[*evidence.Observation]*health.Index
	inventories    map[*evidence.Observation]*inventory
	coverage       coverage
	requests       []result.Requests
	workloads      []*result.Workload
	// recoverable holds the last moment's new findings that may go away by themselves.
	recoverable []*finding.Finding
	// suspects holds the workloads that log a new error at the last moment.
	suspects []evidence.Ref
	// starvation says how the machine was starved in the step that is being judged, if it was.
	starvation string
	// infraFault is set while judging what was seen after one.
	infraFault *evidence.InfraFault
}

// doubtful is the status of what an infrastructure fault may explain. It is told as an error, not as a finding.
const doubtful finding.Status = "doubtful"

func newLedger(run *evidence.Run) *ledger {
	return &ledger{
		run:            run,
		byID:           map[string][]*finding.Finding{},
		baseline:       map[string]bool{},
		crashLoops:     map[evidence.Ref]crashLoop{},
		usedAllowances: map[int]bool{},
		indexes:        map[*evidence.Observation]*health.Index{},
		inventories:    map[*evidence.Observation]*inventory{},
	}
}

// asOf says when the things about to be judged were seen.
func (l *ledger) asOf(step evidence.Step, at time.Time) {
	l.infraFault, l.starvation = nil, starvationIn(step)
	if fault := infraFaultOf(l.run, step); fault != nil && !at.Before(fault.Since) {
		l.infraFault = fault
	}
}

func (l *ledger) indexOf(o *evidence.Observation) *health.Index {
	if l.indexes[o] == nil {
		l.indexes[o] = health.NewIndex(o.State)
	}
	return l.indexes[o]
}

// local drops the cluster's random name from the names of nodes and static pods.
func (l *ledger) local(text string) string {
	if l.run.Cluster == "" {
		return text
	}
	return strings.ReplaceAll(text, l.run.Cluster+"-", "")
}

// id must not change for a released kind of finding: baselines match on it.
func (l *ledger) id(kind finding.Kind, fields ...string) string {
	sum := sha256.Sum256([]byte(l.local(strings.Join(fields, "\x00"))))
	return fmt.Sprintf("%s-%x", kind, sum[:6])
}

// grade gives a finding its status, unless it already has one.
func (l *ledger) grade(f *finding.Finding) {
	f.Message = l.local(f.Message)
	for i, allowance := range l.run.Allow {
		if slices.ContainsFunc(append(asDenials(*f), *f), allowance.Matches) {
			l.usedAllowances[i] = true
			if f.Status != finding.Healed {
				f.Status = finding.Allowed
			}
			f.Reason = allowance.Reason
			return
		}
	}
	switch {
	case f.Status != "":
	case l.isBaseline(f.Step) || l.baseline[f.ID]:
		f.Status = finding.Preexisting
	default:
		f.Status = finding.Failing
	}
	// No outage makes a role refuse a call.
	if l.infraFault != nil && f.Status == finding.Failing && (f.Subject == "" || f.Kind == finding.APIError) {
		f.Status = doubtful
		l.cannotTell("step %d: %s, which may explain this: %s", f.Step, l.infraFault.What, f.Message)
	}
	if l.starvation != "" && f.Status == finding.Failing && starvationMayExplain(f) {
		f.Status = doubtful
		l.cannotTell("step %d: %s, which may explain this: %s", f.Step, l.starvation, f.Message)
	}
	slow, mayExplain := slowPullBehind(l.run, f)
	if mayExplain && f.Status == finding.Failing {
		f.Status = doubtful
		l.cannotTell("step %d: %s, which may explain this: %s", f.Step, slow, f.Message)
	}
}

func (l *ledger) isBaseline(step int) bool { return step == 0 && !l.run.NoBaseline }

// record keeps graded findings. One that recurs with the same status is told once, at its first step.
func (l *ledger) record(findings ...*finding.Finding) {
	for _, f := range findings {
		if f.Status == doubtful {
			continue
		}
		// A restart while the stack came up is no habit of the settled stack, and excuses no later one.
		if f.Step == 0 && f.Status == finding.Preexisting && f.Kind != finding.Unhealthy {
			l.baseline[f.ID] = true
		}
		i := slices.IndexFunc(l.byID[f.ID], func(earlier *finding.Finding) bool { return earlier.Status == f.Status })
		if i < 0 {
			l.findings = append(l.findings, f)
			l.byID[f.ID] = append(l.byID[f.ID], f)
			continue
		}
		earlier := l.byID[f.ID][i]
		earlier.Pods = union(earlier.Pods, f.Pods)
		if earlier.Step == f.Step {
			earlier.CausedBy = union(earlier.CausedBy, f.CausedBy)
		}
		if f.Kind == finding.Denial {
			earlier.Count += f.Count
			earlier.Message = l.local(denialMessage(earlier))
		}
	}
}

// list gives the findings as a report has them.
func (l *ledger) list() []finding.Finding {
	findings := []finding.Finding{}
	for _, f := range l.findings {
		f.CausedBy, f.Pods = result.OrEmpty(f.CausedBy), result.OrEmpty(f.Pods)
		findings = append(findings, *f)
	}
	return findings
}

func (l *ledger) anyFails() bool {
	return slices.ContainsFunc(l.findings, func(f *finding.Finding) bool { return f.Status.Fails(l.run.Strict) })
}

// cannotTell adds a reason why the run cannot vouch for a pass.
func (l *ledger) cannotTell(format string, args ...any) {
	l.errors = appendNew(l.errors, l.local(fmt.Sprintf(format, args...)))
}

// note adds something that bears on how far to trust the verdict, and changes nothing.
func (l *ledger) note(format string, args ...any) {
	l.notes = appendNew(l.notes, l.local(fmt.Sprintf(format, args...)))
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
