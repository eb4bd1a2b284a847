package check

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// starvationIn says how a step showed that the machine had no processor time to spare, or nothing if it did not.
// The API server is no measure of that. It stays quick while the pods that request no CPU get none.
func starvationIn(step evidence.Step) string {
	for _, seen := range step.Observations() {
		for _, pod := range seen.State.Pods {
			if wait := seen.CPUWaits[pod.UID]; isStarved(pod, wait, seen.State.At.Sub(pod.Started)) {
				return fmt.Sprintf("the machine was starved (%s waited %s for a processor)",
					pod.Workload, wait.Waited.Round(time.Second))
			}
		}
	}
	return ""
}

// isStarved is false of a pod that waits because it is busy itself, or because of its own limit.
func isStarved(pod evidence.Pod, wait evidence.CPUWait, age time.Duration) bool {
	return !pod.CPULimited && wait.Waited >= max(timing.Starved, 10*wait.Ran, age/6)
}

var (
	lateness = regexp.MustCompile(`(?i)timed? ?out|deadline ?exceeded|leader ?election|leadership lost|` +
		`failed calling webhook|BackoffLimitExceeded|killed it because`)
	// A program that answers a probe with an error was not late.
	probeAnswered = regexp.MustCompile(`probe failed with statuscode`)
)

// starvationMayExplain is false of what no delay brings about, such as a denial, a deletion or a program's own error.
func starvationMayExplain(f *finding.Finding) bool {
	text := f.Message + " " + f.Quote
	switch {
	case f.Subject != "" && f.Kind != finding.APIError, probeAnswered.MatchString(text), outOfMemory.MatchString(f.Quote):
		return false
	case f.Cause == finding.Crashing, f.Cause == finding.Restarted:
		return lateness.MatchString(text) || cannotConnect.MatchString(text)
	case f.Kind == finding.Unhealthy:
		return lateness.MatchString(text) || !slices.Contains([]finding.Cause{
			finding.CannotCreate, finding.CannotStart, finding.Unschedulable, finding.NoPods, finding.FewerPods,
		}, f.Cause)
	case f.Kind == finding.Dangling, f.Kind == finding.Lost, f.Cause == finding.WebhookDeadlock:
		return false
	}
	return lateness.MatchString(text) || f.Kind == finding.Abandoned || slices.Contains([]finding.Cause{
		finding.UnreadyPods, finding.WillNotTerminate, finding.OverLimit, finding.OverLimitInDrain, finding.ServerError,
	}, f.Cause) || f.Kind == finding.Unavailable && f.Cause == ""
}
