package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Changes is what a step did to the cluster. Objects are written as "Kind namespace/name".
type Changes struct {
	// Objects counts, for each upgraded component, those that were created, changed or removed.
	Objects map[string]int `json:"objects,omitempty"`
	Added   []string       `json:"added,omitempty"`
	// Changed has only the workloads, budgets, webhook configurations and the CRDs whose versions changed.
	Changed []string      `json:"changed,omitempty"`
	Removed []string      `json:"removed,omitempty"`
	Images  []ImageChange `json:"images,omitempty"`
}

// ImageChange is an image that gave way to another. From is empty for a new one, and To for one that is no longer run.
type ImageChange struct {
	From      string   `json:"from"`
	To        string   `json:"to"`
	Workloads []string `json:"workloads"`
}

func (c ImageChange) String() string {
	name := c.From[:strings.LastIndex(c.From, ":")+1]
	switch {
	case c.From == "":
		return c.To + " (started)"
	case c.To == "":
		return c.From + " (stopped)"
	case strings.Contains(strings.TrimPrefix(c.To, name), "/"): // the colon was a registry's port
		return c.From + " → " + c.To
	}
	return c.From + " → " + strings.TrimPrefix(c.To, name)
}

// facts names at most the given number of each sort of change.
func (c Changes) facts(most int) (facts []remark) {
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

func (p Printer) changes(step Step) {
	for i, fact := range step.Changes.facts(mostAlike) {
		if i == 0 {
			p.say("  ", dim, fmt.Sprintf("what step %d changed (%s):", step.Step, step.Title))
		}
		p.say("    ", dim, fact.Label+": "+fact.Text)
	}
}
