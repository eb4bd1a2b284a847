package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/logline"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// logErrors warns of an error line that is new since the step, and that still repeats at the end of its watch.
func logErrors(m *moment) {
	logs := m.seen.Logs
	switch {
	case m.afterDrain():
		return
	case logs == nil:
		m.unseen("new errors in the logs: not checked")
		return
	}
	m.covered(logs.Containers, "logs read")
	if m.run.Before(m.step.Index) == nil {
		return
	}
	// Of a container's lines, the one that comes most often is quoted.
	lines := slices.Clone(logs.Errors)
	slices.SortStableFunc(lines, func(a, b evidence.ErrorLine) int { return cmp.Compare(b.Count, a.Count) })
	history := m.errorHistory()
	for _, line := range lines {
		if !m.isWatched(line) || !mayRepeat(line, logs.At) || history.knows(line) {
			continue
		}
		f := m.logFinding(line)
		if line.Count >= Repeated && m.current[f.ID] == nil {
			m.reportLogError(f, line)
		}
		if logs.At.Sub(line.First) < timing.LongestSuspicion && !m.isAllowed(*f) {
			m.suspects = append(m.suspects, line.Pod.Workload)
		}
	}
}

// crashCauses links a crash to what its quoted error names: a CRD that Helm left out, or a Service that is gone.
func crashCauses(m *moment) {
	for _, crash := range m.foundOf(finding.Unhealthy) {
		if crash.Cause == finding.Crashing || crash.Cause == finding.Restarted {
			for _, cause := range slices.Concat(m.missingCRDsIn(crash.Quote), m.removalsIn(crash.Quote, crash.Namespace)) {
				m.linkLater(cause, crash)
			}
		}
	}
}

// isWatched leaves out Jobs, kind's own pods, and the lines that another check answers for.
func (m *moment) isWatched(line evidence.ErrorLine) bool {
	workload, text := line.Pod.Workload, string(line.Line)
	isKinds := (workload.Namespace == "kube-system" ||
		workload.Namespace == "local-path-storage") && !m.isRendered(workload)
	return workload.Kind != "Job" && !isKinds && !logline.IsRoutine(text) && rbac.ParseRefusals(text) == nil
}

func (m *moment) isRendered(workload evidence.Ref) bool {
	for _, workloads := range m.step.Workloads {
		if slices.Contains(workloads, workload) {
			return true
		}
	}
	return false
}

// pauseOf is how long a line may be silent before it counts as having stopped.
func pauseOf(line evidence.ErrorLine) time.Duration {
	if line.Count == 1 {
		return timing.FirstRepeat
	}
	// A client that backs off doubles its pause each time.
	pause := max(timing.StillFailing, line.Last.Sub(line.Previous)*5/2)
	if line.Count <= Repeated {
		return min(pause, timing.SlowestRepeat)
	}
	return pause
}

func mayRepeat(line evidence.ErrorLine, now time.Time) bool {
	return now.Sub(line.Last) <= pauseOf(line)
}

// errorHistory holds, by pattern, what any pod had logged before the step. A renamed workload keeps its old errors so.
type errorHistory map[string][]earlierLine

type earlierLine struct {
	evidence.ErrorLine
	observed time.Time
}

func (m *moment) errorHistory() errorHistory {
	history := errorHistory{}
	for _, step := range m.run.Steps {
		if step.Index < m.step.Index && step.Settled != nil && step.Settled.Logs != nil {
			for _, line := range step.Settled.Logs.Errors {
				history[line.Pattern] = append(history[line.Pattern], earlierLine{line, step.Settled.Logs.At})
			}
		}
	}
	return history
}

// knows is false of a line that had stopped. A client that waits for its database at the start logs the same as one
// that has lost it for good.
func (h errorHistory) knows(line evidence.ErrorLine) bool {
	return slices.ContainsFunc(h[line.Pattern], func(old earlierLine) bool {
		return line.Count == 1 || old.Count > 1 && mayRepeat(old.ErrorLine, old.observed) ||
			old.observed.Sub(old.Last) <= pauseOf(line)
	})
}

func (m *moment) logFinding(line evidence.ErrorLine) *finding.Finding {
	f := m.about(finding.LogErrors, line.Pod.Workload, line.Container)
	f.Status, f.Count, f.Pods, f.Quote = finding.Warning, line.Count, []string{line.Pod.Name}, string(line.Line)
	f.Message = fmt.Sprintf("%s keeps logging a new error in its container %s", line.Pod.Workload, line.Container)
	return f
}

// reportLogError puts the line between what it tells of and what became of its workload.
func (m *moment) reportLogError(f *finding.Finding, line evidence.ErrorLine) {
	workload := line.Pod.Workload
	var effects, causes []*finding.Finding
	for _, effect := range m.foundOf(finding.Unhealthy) {
		if effect.Object != f.Object {
			continue
		}
		if strings.Contains(effect.Quote, f.Quote) {
			return // it is the line of a crash, which is quoted there
		}
		effects = append(effects, effect)
	}
	for _, calls := range m.refused[workload] {
		if calls.finding.Status == finding.Failing || calls.finding.Status == finding.Allowed {
			causes = append(causes, calls.finding)
		}
	}
	causes = slices.Concat(causes, m.harms[workload], m.missingCRDsIn(f.Quote))
	for _, removal := range m.removalsIn(f.Quote, workload.Namespace) {
		// It was only a warning because nothing was known to use what the step removed.
		if removal.Status == finding.Warning && !m.isAllowed(*f) {
			removal.Status, f.Status = finding.Failing, finding.Failing
		}
		causes = append(causes, removal)
	}
	m.reportEffect(f, causes)
	for _, effect := range effects {
		m.linkLater(f, effect)
	}
	// A link passes the failure of an effect on by one step only.
	for _, cause := range causes {
		link(cause, f)
	}
}

func isFailing(f *finding.Finding) bool { return f.Status == finding.Failing }

var noMatches = regexp.MustCompile(`no matches for |is a CRD|could not find the requested resource`)

// missingCRDsIn gives the CRDs that Helm left out, and whose group a client cannot find.
func (m *moment) missingCRDsIn(line string) (causes []*finding.Finding) {
	for _, crd := range m.now.SkippedCRDs {
		if _, group, _ := strings.Cut(crd.Name, "."); crd.InCluster == "" && strings.Contains(line, group) &&
			noMatches.MatchString(line) {
			causes = append(causes, m.staleCRD(crd.Name))
		}
	}
	return causes
}

// removalsIn gives the findings about the Services and ports that are gone, and that a line has as an address.
func (m *moment) removalsIn(line, clientNamespace string) (causes []*finding.Finding) {
	for _, f := range m.foundOf(finding.Unreachable) {
		port, isOfPort := m.removedPorts[f.ID]
		_, exists := m.now.services[evidence.Ref{Kind: "Service", Namespace: f.Namespace, Name: f.Name}]
		if !isOfPort && (exists || f.Cause != finding.NoEndpoints) {
			continue
		}
		host := regexp.QuoteMeta(f.Name + "." + f.Namespace)
		if f.Namespace == clientNamespace {
			host = regexp.QuoteMeta(f.Name) + `(?:\.` + regexp.QuoteMeta(f.Namespace) + `)?`
		}
		host += `(?:\.svc[\w.]*)?`
		address := `(?://|@|lookup |ENOTFOUND |host(?: name)? \\?["']?)` + host + `(?:[^\w.-]|$)|[^\w.-]` + host + `:\d`
		if isOfPort {
			address = fmt.Sprintf(`[^\w.-]%s:%d\b`, host, port)
		}
		if regexp.MustCompile(address).MatchString(line) {
			causes = append(causes, f)
		}
	}
	return causes
}

// Suspicions says why the run's last step should be watched for longer. seen is a candidate observation of it.
// A namespace that already has a failing finding needs no more watching.
func Suspicions(run *evidence.Run, seen *evidence.Observation) (reasons []string) {
	if seen.Logs == nil || len(seen.Logs.Errors) == 0 {
		return nil
	}
	l := judgeWith(run, seen)
	failed := map[string]bool{}
	for _, f := range l.findings {
		if isFailing(f) && f.Step == len(run.Steps)-1 {
			account, _, _ := rbac.SplitServiceAccount(f.Subject)
			failed[f.Namespace], failed[account] = true, true
		}
	}
	for _, workload := range l.suspects {
		if !failed[workload.Namespace] {
			reasons = appendNew(reasons, workload.String()+" logs a new error")
		}
	}
	return reasons
}
