package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// mostDenialLanes is how many the main chart has. One missing permission can be thousands of findings.
const mostDenialLanes = 6

// chart is a timeline as the page draws it.
type chart struct {
	Seconds float64
	// Lanes tell the story. Rest has all the others, or is nil.
	Lanes []result.Lane
	Rest  *chart
	// Drains shade every lane, so that the pods that a drain moved are not taken for a fault.
	Drains []result.Mark
}

func chartOf(t result.Timeline) chart {
	main, rest := chart{Seconds: t.Seconds}, chart{Seconds: t.Seconds}
	denials := 0
	for _, lane := range t.Lanes {
		tells := lane.Involved || lane.Kind == result.StepsLane || lane.Kind == result.APIServerLane
		if tells && lane.Kind == result.DenialLane {
			denials++
			tells = denials <= mostDenialLanes
		}
		if lane.Kind == result.DrainLane {
			main.Drains, rest.Drains = lane.Marks, lane.Marks
		}
		if tells {
			main.Lanes = append(main.Lanes, lane)
		} else {
			rest.Lanes = append(rest.Lanes, lane)
		}
	}
	if rest.Lanes != nil {
		main.Rest = &rest
	}
	return main
}

// Percent places a time on the axis.
func (c chart) Percent(seconds float64) string {
	return fmt.Sprintf("%.2f", 100*seconds/max(1, c.Seconds))
}

// Width is a mark's, in percent.
func (c chart) Width(m result.Mark) string { return c.Percent(m.To - m.From) }

// Ticks gives up to seven round times along the axis, which is as many as a phone has room for.
func (c chart) Ticks() (times []float64) {
	every := 15.0
	for c.Seconds/every > 7 {
		every *= 2
	}
	for at := 0.0; at < c.Seconds*0.9; at += every {
		times = append(times, at)
	}
	return times
}

type legendEntry struct{ State, Text string }

var legend = []legendEntry{
	{"ready", "all ready"},
	{"answered", "requests succeed"},
	{"starting", "starting up"},
	{"drain", "rehearse drains the nodes"},
	{"moved", "moved by the drain, not a fault"},
	{"partly", "some ready"},
	{"unready", "none ready"},
	{"failed", "requests fail"},
	{"denied", "denied"},
	{"blocked", "eviction blocked"},
	{"restart", "API server starting"},
}

// Legend explains the states that the chart has.
func (c chart) Legend() []legendEntry {
	has := map[string]bool{}
	for _, lane := range c.Lanes {
		for _, m := range lane.Marks {
			has[m.State] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(legend), func(entry legendEntry) bool { return !has[entry.State] })
}

type event struct {
	result.Mark
	Label string
}

// Events tells the lanes in words, in order of time. A repeated denial is told once.
func (c chart) Events() (events []event) {
	for _, lane := range c.Lanes {
		for i, m := range lane.Marks {
			if i == 0 || lane.Kind != result.DenialLane {
				events = append(events, event{m, lane.Label})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.From, b.From) })
	return events
}
