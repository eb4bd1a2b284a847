package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Checked says what a verdict covers.
type Checked struct {
	Checks   []Coverage `json:"checks,omitempty"`
	Watched  []Watched  `json:"watched,omitempty"`
	Requests []Requests `json:"requests,omitempty"`
}

// Coverage is what the checks of one area looked at.
type Coverage struct {
	Check string `json:"check"`
	// Counts is by the name of what was counted, such as pods.
	Counts map[string]int `json:"counts"`
	Unseen []string       `json:"unseen"`
}

// Watched is how long a step was watched before its drain. A fault that comes later is not seen.
type Watched struct {
	Step    int     `json:"step"`
	Seconds float64 `json:"seconds"`
	// SecondsAfterReady is the part after the last change in any pod's readiness.
	SecondsAfterReady float64 `json:"secondsAfterReady"`
}

// Requests sums up one of the scenario's requests, over all steps and drains.
type Requests struct {
	Request string `json:"request"`
	Sent    int    `json:"sent"`
	Failed  int    `json:"failed"`
	// Failures counts the failed requests by what they got, such as "404 Not Found" or "no answer".
	Failures   map[string]int `json:"failures,omitempty"`
	FailsAtEnd bool           `json:"failsAtEnd"`
}

func (r Requests) outcome() string {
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
func (c Coverage) counted() (counts []string) {
	mostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(c.Counts[b], c.Counts[a]), cmp.Compare(a, b)) }
	for _, things := range slices.SortedFunc(maps.Keys(c.Counts), mostFirst) {
		if c.Counts[things] > 0 {
			counts = append(counts, fmt.Sprintf("%s %d", things, c.Counts[things]))
		}
	}
	return counts
}

// facts gives what a verdict covers. Reports of the first release do not say.
func (c Checked) facts() (facts []remark) {
	if len(c.Watched) == 0 {
		return nil
	}
	for _, r := range c.Requests {
		facts = append(facts, remark{Label: "requests", Text: r.Request + ": " + r.outcome()})
	}
	var counts, watched []string
	for _, area := range c.Checks {
		counts = append(counts, area.counted()...)
	}
	// The starting stack is not what the verdict is about, unless it is all there is.
	for _, w := range c.Watched[min(1, len(c.Watched)-1):] {
		watched = append(watched, fmt.Sprintf("step %d for %.0fs, %.0fs of it after the last pod changed", w.Step, w.Seconds, w.SecondsAfterReady))
	}
	facts = append(facts,
		remark{Label: "checked", Text: strings.Join(counts, ", ")},
		remark{Label: "watched", Text: strings.Join(watched, "; ") + ". A later fault is missed; --settle watches for longer."},
	)
	for _, area := range c.Checks {
		for _, unseen := range area.Unseen {
			facts = append(facts, remark{Label: "not seen", Text: unseen})
		}
	}
	return facts
}
