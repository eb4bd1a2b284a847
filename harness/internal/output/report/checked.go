package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

func requestsOutcome(r result.Requests) string {
	if r.Failed == 0 {
		return fmt.Sprintf("all %d succeeded", r.Sent)
	}
	var failures []string
	for _, failure := range slices.Sorted(maps.Keys(r.Failures)) {
		failures = append(failures, fmt.Sprintf("%d got %s", r.Failures[failure], failure))
	}
	end := "succeeds"
	if r.FailsAtEnd {
		end = "still fails"
	}
	return fmt.Sprintf("%s at the end; of %d sent, %s", end, r.Sent, strings.Join(failures, ", "))
}

// counted lists what an area looked at, most first.
func counted(c result.Coverage) (counts []string) {
	mostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(c.Counts[b], c.Counts[a]), cmp.Compare(a, b)) }
	for _, things := range slices.SortedFunc(maps.Keys(c.Counts), mostFirst) {
		if c.Counts[things] > 0 {
			counts = append(counts, fmt.Sprintf("%s %d", things, c.Counts[things]))
		}
	}
	return counts
}

// checkedFacts gives what a verdict covers. A result with no run covers nothing.
func checkedFacts(c result.Checked) (facts []remark) {
	if len(c.Watched) == 0 {
		return nil
	}
	for _, r := range c.Requests {
		facts = append(facts, remark{Label: "requests", Text: r.Request + ": " + requestsOutcome(r)})
	}
	var counts, watched []string
	for _, area := range c.Checks {
		counts = append(counts, counted(area)...)
	}
	// The starting stack is not what the verdict is about, unless it is all there is.
	for _, w := range c.Watched[min(1, len(c.Watched)-1):] {
		watched = append(watched, fmt.Sprintf("step %d for %.0fs, %.0fs of it after the last pod changed", w.Step, w.Seconds, w.SecondsAfterReady))
	}
	facts = append(facts,
		remark{Label: "checked", Text: strings.Join(counts, ", ")},
		remark{Label: "watched", Text: strings.Join(watched, "; ") + ". A later fault is missed; --settle watches for longer."},
	)
	facts = append(facts, workloadFacts(c.Workloads)...)
	for _, area := range c.Checks {
		for _, unseen := range area.Unseen {
			facts = append(facts, remark{Label: "not seen", Text: unseen})
		}
	}
	return facts
}
