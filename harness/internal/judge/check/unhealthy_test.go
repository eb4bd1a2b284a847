package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func addJob(o *evidence.Observation, failed evidence.UnscrubbedText) {
	job := evidence.Workload{Ref: evidence.Ref{Kind: "Job", Namespace: "shop", Name: "backup"}, Desired: 1, Failed: failed}
	o.State.Workloads = append(o.State.Workloads, job)
}

func TestAnExternalClusterAroundAnUpgrade(t *testing.T) {
	type observation = *evidence.Observation
	for name, c := range map[string]struct {
		want  string
		spoil func(before, after observation)
	}{
		"a Job had failed before": {"pass: 0 unhealthy preexisting", func(before, after observation) {
			addJob(before, "no")
			addJob(after, "no")
		}},
		"a Job that was running fails": {"fail: 1 unhealthy failing", func(before, after observation) {
			addJob(before, "")
			addJob(after, "no")
		}},
		"an image was missing before": {"pass: 0 unhealthy preexisting", func(before, after observation) {
			unready(before).Reason, unready(after).Reason = "ImagePullBackOff", "ImagePullBackOff"
		}},
		"a crash loop goes on": {"pass: 0 unhealthy preexisting, 1 unhealthy preexisting", func(before, after observation) {
			unready(before).Reason = "CrashLoopBackOff"
			restart(after)
		}},
		"it gets worse": {"fail: 0 unhealthy preexisting, 1 unhealthy failing", func(before, after observation) {
			before.State.Workloads[0].Desired, after.State.Workloads[0].Desired = 2, 2
			unready(after)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run := &evidence.Run{External: true, Planned: 2, Steps: []evidence.Step{
				{Settled: healthy(), Finished: true}, {Index: 1, Settled: healthy(), Finished: true},
			}}
			c.spoil(run.Steps[0].Settled, run.Steps[1].Settled)
			judged(t, run, c.want)
		})
	}
}

func TestAnExternalClusterAsItIs(t *testing.T) {
	seen := healthy()
	run := &evidence.Run{External: true, NoBaseline: true, Planned: 1, Steps: []evidence.Step{{Settled: seen, Finished: true}}}
	addJob(seen, "")
	assert.Equal(t, []string{"Job shop/backup was still running, so its outcome is not known"}, judged(t, run, "pass:").Notes)
	unready(seen).Reason = "ImagePullBackOff"
	judged(t, run, "error: | cannot pull an image")
	deny(seen, "secrets")
	judged(t, run, "fail: 0 denial failing | cannot pull an image")
}

func TestASlowPullIsNamedAndIsNoFinding(t *testing.T) {
	run := cleanRun()
	pod := unready(run.Steps[1].Settled)
	pod.Reason, pod.Message = "Pulling", `Pulling image "app:2"`
	judged(t, run, `error: | was still pulling an image at the timeout: Pulling image "app:2"`)
	assert.True(t, InfrastructureFault(run))

	run = cleanRun()
	failure := &evidence.Failure{Message: "pre-upgrade hooks failed: timed out", Unready: []evidence.Pod{*pod}}
	run.Steps[1].Failure = failure
	judged(t, run, `error: | waited for an image (Pulling image "app:2")`)
	assert.True(t, InfrastructureFault(run))
	failure.Message = "the field is immutable"
	judged(t, run, "fail: 1 upgrade-failed failing")
	assert.False(t, InfrastructureFault(run))
}

func TestOneCrashLoopIsOneFinding(t *testing.T) {
	run := cleanRun()
	later := healthy()
	run.Planned, run.Steps = 3, append(run.Steps, evidence.Step{Index: 2, Settled: later, Finished: true})
	restart(run.Steps[1].Settled)
	unready(later).Reason = "CrashLoopBackOff"
	judged(t, run, "fail: 1 unhealthy failing")
	assert.Len(t, Since(run, 2), 1, "a fix that goes with the later step has not mended it")

	later.State.Workloads[0].Revision = "changed by step 2"
	judged(t, run, "fail: 1 unhealthy failing, 2 unhealthy failing")
}
