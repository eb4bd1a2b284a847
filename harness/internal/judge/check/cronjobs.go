package check

import (
	"cmp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// cronJobs finds those whose test run fails after the step, and completed before it.
func cronJobs(m *moment) {
	if m.afterDrain() || m.step.CronRuns == nil {
		return
	}
	m.covered(len(m.step.CronRuns), "CronJobs run")
	for _, run := range m.step.CronRuns {
		failure := cronFailure(run)
		if failure == "" {
			if run.Job.Ready == 0 {
				m.unseen("the end of step %d's run of %s, which was still going", m.step.Index, run.CronJob)
			}
			continue
		}
		f := m.about(finding.Unhealthy, run.CronJob)
		f.Cause, f.Message, f.Quote = finding.Failed, run.CronJob.String()+": its next run fails", failure
		switch last, ran := m.lastCronRun(run.CronJob); {
		case m.atStart(), ran && cronFailure(last) != "":
			f.Status = finding.Preexisting
		case !ran || last.Job.Ready == 0:
			f.Status = finding.Warning // it may need something that this cluster cannot reach
		}
		m.report(f)
		m.refused.explain(f, victims{workloads: []evidence.Ref{run.Job.Ref}, exited: true})
	}
}

// cronFailure is empty for a run that completed, or may yet.
func cronFailure(run evidence.CronRun) string {
	if !run.Created.OK() {
		return string(run.Created.Message)
	}
	if run.Job.Ready > 0 {
		return ""
	}
	failure := cmp.Or(run.Job.Failed, run.Job.CannotCreate)
	for _, pod := range slices.Backward(run.Pods) {
		cause := health.PodCause(pod)
		if pod.Message != "" && (failure != "" || cause == finding.CannotStart || cause == finding.Unschedulable) {
			return string(pod.Message)
		}
	}
	return string(failure)
}

func (m *moment) lastCronRun(cronJob evidence.Ref) (last evidence.CronRun, ran bool) {
	for _, step := range m.run.Steps[:min(m.step.Index, len(m.run.Steps))] {
		for _, run := range step.CronRuns {
			if run.CronJob == cronJob {
				last, ran = run, true
			}
		}
	}
	return last, ran
}
