package experiment

import (
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// againSuffix ends the name of a run that repeats another.
const againSuffix = ".again"

// inquiry follows some faults through the runs of a bisection.
type inquiry struct {
	*Trial
	targets []finding.Finding
	// runs has a line for each run.
	runs []string
	// confirmed are the targets that came in both runs of something that is blamed.
	confirmed []finding.Finding
}

// shows reports whether a run has one of the targets. It is an error if the run did not get far enough to tell.
func (q *inquiry) shows(o *outcome, label string) (bool, error) {
	isShown, colour := len(recurring(q.targets, q.sought(o.faults))) > 0, "green"
	switch steps := o.evidence.Steps; {
	case isShown:
		colour = "red"
	case len(o.result.Errors) > 0:
		return false, fmt.Errorf("%s: %s", o.result.Name, o.result.Errors[0])
	case steps[len(steps)-1].Failure != nil:
		return false, fmt.Errorf("%s failed in another way, in step %d", o.result.Name, steps[len(steps)-1].Index)
	case len(o.faults) > 0:
		colour, label = "other", label+": "+o.faults[0].Message
	}
	q.runs = append(q.runs, fmt.Sprintf("  %-5s  %s", colour, label))
	return isShown, nil
}

// confirm takes a second run of what is about to be blamed. It is an error unless a target came in both.
func (q *inquiry) confirm(first, second *outcome, label string) error {
	if _, err := q.shows(second, label+", again"); err != nil {
		return err
	}
	both := recurring(recurring(q.targets, q.sought(first.faults)), q.sought(second.faults))
	if len(both) == 0 {
		return fmt.Errorf("the fault did not come again in a second run (%s), so it may be a flake", label)
	}
	q.confirmed = append(q.confirmed, both...)
	return nil
}

// tell ends a conclusion with the failure that was followed, and with the runs.
func (q *inquiry) tell(c *Conclusion) {
	followed := q.targets
	if c.Verdict == finding.Pass {
		followed = recurring(followed, q.confirmed)
	}
	for _, f := range followed {
		c.say("the failure: %s", f.Message)
	}
	c.Lines = append(c.Lines, report.Under("the runs:", q.runs)...)
}
