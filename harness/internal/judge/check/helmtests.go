package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// helmTests finds the charts whose own tests passed in an earlier step, and fail in this one.
func helmTests(m *moment) {
	if m.step.Exercises == nil || m.afterDrain() {
		return
	}
	passed := 0
	for _, run := range m.step.Exercises.Tests {
		workloads := m.step.Workloads[run.Component]
		earlier := m.run.TestRuns(run.Component, m.step.Index)
		switch {
		case run.Passed:
			passed++
			for _, workload := range workloads {
				m.shown(workload).Tests++
			}
		case run.NoImage:
			m.unseen("the test %s of %s, whose image could not be pulled", run.Test.Name, run.Component)
		case m.atStart():
			m.unseen("the test %s of %s, which fails on the starting stack", run.Test.Name, run.Component)
		case !m.unhealthy.lackImages(workloads):
			m.reportTest(run, earlier, workloads)
		}
	}
	m.covered(passed, "chart tests passed")
}

func (m *moment) reportTest(run evidence.TestRun, earlier []evidence.TestRun, workloads []evidence.Ref) {
	f := m.about(finding.Unhealthy, run.Test)
	f.Cause, f.Quote = finding.TestFailed, string(run.Message)
	f.Message = fmt.Sprintf("the chart of %s passed its tests before, and now fails %s", run.Component, run.Test.Name)
	passedBefore := slices.ContainsFunc(earlier, func(r evidence.TestRun) bool { return r.Passed && r.Test == run.Test })
	// Many charts give their tests random names. If all passed before, and none of those is left, they were renamed.
	renamed := len(earlier) > 0 && !slices.ContainsFunc(earlier, func(old evidence.TestRun) bool {
		sameName := func(r evidence.TestRun) bool { return r.Test == old.Test }
		return !old.Passed || slices.ContainsFunc(m.step.Exercises.Tests, sameName)
	})
	if !passedBefore && !renamed {
		f.Status = finding.Warning // it may need something that this cluster cannot reach
		f.Message = fmt.Sprintf("the chart of %s fails %s, a test that has not passed before", run.Component, run.Test.Name)
	}
	f.ID = m.id(finding.Unhealthy, finding.TestFailed, run.Component, string(f.Status))
	if first := m.current[f.ID]; first != nil {
		first.Count++
		return
	}
	causes := m.troubleOf(workloads)
	for _, service := range m.before.Services {
		cause := m.unhealthy[service.Ref]
		isOwn := slices.ContainsFunc(service.Backends, func(w evidence.Ref) bool { return slices.Contains(workloads, w) })
		if isOwn && cause != nil {
			causes = append(causes, cause)
		}
	}
	m.reportEffect(f, causes)
	m.refused.explain(f, victims{workloads: []evidence.Ref{run.Test}, exited: true})
}
