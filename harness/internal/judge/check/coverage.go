package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// coverage is what the checks say of themselves, by area.
type coverage []*result.Coverage

func (c *coverage) of(area string) *result.Coverage {
	i := slices.IndexFunc(*c, func(known *result.Coverage) bool { return known.Check == area })
	if i < 0 {
		i = len(*c)
		*c = append(*c, &result.Coverage{Check: area, Counts: map[string]int{}, Unseen: []string{}})
	}
	return (*c)[i]
}

// covered says how many things of one sort the running check looked at. A result has the most of any one moment.
func (m *moment) covered(count int, things string) {
	counts := m.coverage.of(m.area).Counts
	counts[things] = max(counts[things], count)
}

// unseen says what the running check could not look at.
func (m *moment) unseen(format string, args ...any) {
	area := m.coverage.of(m.area)
	area.Unseen = appendNew(area.Unseen, m.local(fmt.Sprintf(format, args...)))
}

// isFinal reports whether this is the last observation of the run's last step.
func (m *moment) isFinal() bool { return m.step.Index == len(m.run.Steps)-1 && m.isLast() }

func (l *ledger) checked() result.Checked {
	checked := result.Checked{Requests: l.requests}
	for _, workload := range l.workloads {
		checked.Workloads = append(checked.Workloads, *workload)
	}
	for _, area := range l.coverage {
		checked.Checks = append(checked.Checks, *area)
	}
	for _, step := range l.run.Steps {
		if step.Settled != nil {
			checked.Watched = append(checked.Watched, l.watched(step))
		}
	}
	return checked
}

// watched counts up to the step's settled observation. A drain replaces the pods, and so starts their clocks again.
func (l *ledger) watched(step evidence.Step) result.Watched {
	end, lastChange := step.Settled.State.At, step.From
	for _, change := range l.run.Readiness {
		if change.At.After(lastChange) && !change.At.After(end) && change.Of.Kind != "Job" {
			lastChange = change.At
		}
	}
	return result.Watched{Step: step.Index, Seconds: Seconds(end.Sub(step.From)), SecondsAfterReady: Seconds(end.Sub(lastChange))}
}
