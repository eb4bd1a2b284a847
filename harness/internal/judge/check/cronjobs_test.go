package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestCronJobs(t *testing.T) {
	completed, failed, going := &evidence.Workload{Ready: 1}, &evidence.Workload{Failed: "no"}, &evidence.Workload{}
	runs := func(jobs ...*evidence.Workload) func(upgrade) {
		return func(u upgrade) {
			for step, job := range jobs {
				if job != nil {
					u.Steps[step].CronRuns = []evidence.CronRun{{CronJob: evidence.Ref{Kind: "CronJob"}, Job: *job, Created: ok}}
				}
			}
		}
	}
	cases{
		"it still completes":   {"pass:", runs(completed, completed)},
		"it no longer does":    {"fail: 1 unhealthy failing", runs(completed, failed)},
		"it cannot work here":  {"pass: 0 unhealthy preexisting", runs(failed, failed)},
		"it is new, and fails": {"pass: 1 unhealthy warning", runs(nil, failed)},
		"it is slow":           {"pass:", runs(completed, going)},
	}.run(t)
}
