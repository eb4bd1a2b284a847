package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// starvationIn says how a step showed that the machine had no processor time to spare, or nothing if it did not.
// The planted denials cost the API server a few milliseconds each, so their delay is the machine's.
func starvationIn(run *evidence.Run, step evidence.Step) string {
	var slow time.Duration
	for _, answer := range run.SlowAnswers {
		byOperation := func(o evidence.Operation) bool { return o.Holds(answer.From, 0, timing.AfterOperation) }
		if step.Holds(answer.From, 0, 0) && !slices.ContainsFunc(run.Operations, byOperation) {
			slow += answer.Length()
		}
	}
	if slow < timing.Starved || !step.To.IsZero() && slow < step.Length()/10 {
		return ""
	}
	return fmt.Sprintf("the machine was starved (the API server took %s over answers that need no time)",
		slow.Round(time.Second))
}

var lateness = regexp.MustCompile(`(?i)timed? ?out|deadline ?exceeded|probe failed|leader ?election|leadership lost|` +
	`failed calling webhook|BackoffLimitExceeded`)

// starvationMayExplain is false of what no delay brings about, such as a denial, a deletion or a program's own error.
func starvationMayExplain(f *finding.Finding) bool {
	isLate := lateness.MatchString(f.Message + " " + f.Quote)
	switch f.Kind {
	case finding.Unhealthy:
		isCertain := slices.Contains([]finding.Cause{
			finding.Crashing, finding.CannotCreate, finding.CannotStart, finding.Unschedulable, finding.NoPods,
		}, f.Cause)
		return isLate || !isCertain && !outOfMemory.MatchString(f.Quote)
	case finding.Undrainable:
		return f.Cause == finding.UnreadyPods || f.Cause == finding.WillNotTerminate ||
			strings.HasSuffix(f.Quote, "(timed out)")
	case finding.Unreachable, finding.Unavailable, finding.Abandoned:
		return true
	case finding.UpgradeFailed, finding.APIError:
		return isLate || f.Cause == finding.ServerError || f.Cause == finding.Unreadable
	}
	return false
}
