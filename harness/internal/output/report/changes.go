package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// changeFacts names at most the given number of each sort of change.
func changeFacts(c result.Changes, most int) (facts []remark) {
	var counts, images []string
	for _, component := range slices.Sorted(maps.Keys(c.Objects)) {
		counts = append(counts, fmt.Sprintf("%d in %s", c.Objects[component], component))
	}
	for _, image := range c.Images {
		images = append(images, image.String())
	}
	add := func(label string, items []string) {
		if len(items) > most+1 {
			items = append(slices.Clone(items[:most]), fmt.Sprintf("and %d more", len(items)-most))
		}
		if len(items) > 0 {
			facts = append(facts, remark{Label: label, Text: strings.Join(items, ", ")})
		}
	}
	add("images", images)
	add("changed", withKindsOnce(c.Changed))
	add("added", withKindsOnce(c.Added))
	add("removed", withKindsOnce(c.Removed))
	add("objects touched", counts)
	return facts
}

// withKindsOnce leaves the kind off each object that has the same as the one before it.
func withKindsOnce(objects []string) (short []string) {
	previous := ""
	for _, object := range objects {
		kind, name, _ := strings.Cut(object, " ")
		if kind == previous {
			object = name
		}
		short = append(short, object)
		previous = kind
	}
	return short
}

func (p Printer) changes(step result.Step) {
	for i, fact := range changeFacts(step.Changes, mostAlike) {
		if i == 0 {
			p.say("  ", dim, fmt.Sprintf("what step %d changed (%s):", step.Step, step.Title))
		}
		p.say("    ", dim, fact.Label+": "+fact.Text)
	}
}
