package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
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
	add("changed", withKindsOnce(withKeys(c.Changed, c.Keys)))
	add("added", withKindsOnce(c.Added))
	add("removed", withKindsOnce(c.Removed))
	add("permissions taken away, which this run used", takenAway(c.TakenAway, true))
	add("permissions taken away, which this run never tried", takenAway(c.TakenAway, false))
	for _, risk := range c.Risks[:min(len(c.Risks), most)] {
		add("risk in the rendered objects", []string{risk})
	}
	if len(c.Risks) > most {
		add("more such risks, which rehearse diff lists", []string{fmt.Sprint(len(c.Risks) - most)})
	}
	add("objects touched", counts)
	return facts
}

// withKeys puts the edits to configuration first, since they are often the cause and the list may be cut short.
func withKeys(objects []string, keys map[string][]string) []string {
	const mostKeys = 4
	var configuration, others []string
	for _, object := range objects {
		edited := keys[object]
		if len(edited) > mostKeys {
			edited = append(slices.Clone(edited[:mostKeys]), "…")
		}
		if edited == nil {
			others = append(others, object)
		} else {
			configuration = append(configuration, object+" ("+strings.Join(edited, ", ")+")")
		}
	}
	return append(configuration, others...)
}

func takenAway(all []rbac.TakenAway, used bool) (rules []string) {
	var permissions []rbac.Permission
	for _, p := range all {
		if p.Used == used {
			permissions = append(permissions, p.Permission)
		}
	}
	for _, group := range bySubjectAndScope(permissions) {
		for _, rule := range asRules(group, "", false) {
			rules = append(rules, rbac.Short(group[0].Subject)+" "+scopeOf(group[0])+" "+rule)
		}
	}
	return rules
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
