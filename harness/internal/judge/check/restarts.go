package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// restarts finds the workloads that are healthy now, and did not stay so.
func restarts(m *moment) {
	var workloads []evidence.Ref
	counted := map[evidence.Ref][]evidence.PodDisruption{}
	for _, d := range health.CountedDisruptions(m.seen.Disruptions, m.run) {
		workload := d.Pod.Workload
		_, judged := m.unhealthy[workload]
		_, looping := m.crashLoopOf(workload)
		if !judged && !looping {
			workloads = appendNew(workloads, workload)
			counted[workload] = append(counted[workload], d)
		}
	}
	before := m.unhealthyAtStart()
	for _, workload := range workloads {
		f := m.disruptionFinding(workload, counted[workload])
		if _, wasUnhealthy := before[workload]; wasUnhealthy {
			f.Status = finding.Preexisting
		}
		m.reportEffect(f, m.harms[workload])
		m.refused.explain(f, victims{[]evidence.Ref{workload}, f.Pods, f.Cause == finding.Restarted})
		if f.Cause == finding.Restarted {
			m.noteCrashLoop(workload, f)
		}
	}
}

func (m *moment) disruptionFinding(workload evidence.Ref, all []evidence.PodDisruption) *finding.Finding {
	cause := finding.Restarted
	counted := slices.DeleteFunc(slices.Clone(all), func(d evidence.PodDisruption) bool { return !d.Restart })
	if len(counted) == 0 {
		cause, counted = finding.Flapping, all
	}
	f := m.about(finding.Unhealthy, workload, cause)
	f.Cause, f.Count, f.Quote = cause, len(counted), string(counted[0].Detail)
	f.Message = fmt.Sprintf("%s: restarted %s", workload, times(f.Count))
	if cause == finding.Flapping {
		f.Count += health.FlapLimit
		f.Message = fmt.Sprintf("%s: does not stay Ready; it turned unready %s", workload, times(f.Count))
	}
	if cause == finding.Restarted && exitedOnPurpose(counted) {
		f.Status, f.Message = finding.Warning, f.Message+", after a clean exit"
	}
	if i := slices.IndexFunc(counted, func(d evidence.PodDisruption) bool { return d.KilledBy != "" }); i >= 0 {
		f.Message, f.Quote = f.Message+", killed by its "+counted[i].KilledBy+" probe", string(counted[i].Detail)
	}
	if needed, waited := m.allWaited(counted); waited && f.Status == "" && m.harms[workload] == nil {
		f.Status, f.Message = finding.Warning, fmt.Sprintf("%s, while the step kept it waiting for %s", f.Message, needed)
	}
	for _, d := range counted {
		f.Pods = union(f.Pods, []string{d.Pod.Name})
	}
	return f
}

// exitedOnPurpose reports whether each pod exited with 0, and only once, as one does to reload a certificate.
func exitedOnPurpose(restarts []evidence.PodDisruption) bool {
	pods := map[string]bool{}
	for _, d := range restarts {
		if d.ExitCode == nil || *d.ExitCode != 0 || d.KilledBy != "" || pods[d.Pod.UID] {
			return false
		}
		pods[d.Pod.UID] = true
	}
	return true
}

// crashLoop shows as restarted in one sample and as crashing in the next. It is one fault, of the step that began it.
type crashLoop struct {
	finding  *finding.Finding
	revision string
}

func (m *moment) noteCrashLoop(workload evidence.Ref, f *finding.Finding) {
	if f.Status == finding.Failing {
		m.crashLoops[workload] = crashLoop{f, m.index.Workloads[workload].Revision}
	}
}

// crashLoopOf gives the finding about a workload's restarts, if nothing has changed the workload since,
// and it is still restarting.
func (m *moment) crashLoopOf(workload evidence.Ref) (*finding.Finding, bool) {
	loop, found := m.crashLoops[workload]
	if !found || loop.revision != m.index.Workloads[workload].Revision {
		return nil, false
	}
	crashing := func(pod *evidence.Pod) bool { return health.PodCause(*pod) == finding.Crashing }
	restarted := func(d evidence.PodDisruption) bool { return d.Restart && d.Pod.Workload == workload }
	return loop.finding,
		slices.ContainsFunc(m.index.Pods[workload], crashing) || slices.ContainsFunc(m.seen.Disruptions, restarted)
}
