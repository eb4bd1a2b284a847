package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/finding"
)

// mostAlike is how many findings of one sort are printed. report.json has them all.
const mostAlike = 3

// alike is the same for findings that one cause would explain: one subject's calls, or objects of one kind.
type alike struct {
	kind                              finding.Kind
	cause, subject, resource, objects string
}

func alikeOf(f finding.Finding) alike {
	objects, _, _ := strings.Cut(f.Object, " ")
	return alike{f.Kind, f.Cause, f.Subject, f.Group + "/" + f.FullResource(), objects}
}

// groupBy keeps the order in which each group first appears.
func groupBy[K comparable](findings []finding.Finding, key func(finding.Finding) K) (groups [][]finding.Finding) {
	at := map[K]int{}
	for _, f := range findings {
		if _, known := at[key(f)]; !known {
			at[key(f)] = len(groups)
			groups = append(groups, nil)
		}
		groups[at[key(f)]] = append(groups[at[key(f)]], f)
	}
	return groups
}

// folded gives the messages of a group, with a count in place of most of those that are alike.
func folded(group []finding.Finding) (lines []string) {
	for _, same := range groupBy(group, alikeOf) {
		shown := same
		if len(same) > mostAlike+1 {
			shown = same[:mostAlike]
		}
		for _, f := range shown {
			lines = append(lines, f.Message)
		}
		if len(shown) < len(same) {
			lines = append(lines, fmt.Sprintf("and %d more like these", len(same)-len(shown)))
		}
	}
	return lines
}

// chains prints each finding once, under the first of its causes.
type chains struct {
	Printer
	effects map[string][]finding.Finding
	printed map[string]bool
}

// Chains writes findings as trees, causes first.
func (p Printer) Chains(findings []finding.Finding) {
	c := chains{p, map[string][]finding.Finding{}, map[string]bool{}}
	present := map[string]bool{}
	for _, f := range findings {
		present[f.ID] = true
		for _, cause := range f.CausedBy {
			c.effects[cause] = append(c.effects[cause], f)
		}
	}
	roots := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return slices.ContainsFunc(f.CausedBy, func(id string) bool { return present[id] })
	})
	for _, group := range groupBy(roots, c.storyOf) {
		c.tell(group, "  ", "  ")
	}
}

// story is the same for findings that are told together, over one quote and one tree of effects.
type story struct {
	alike
	// only is set for a finding that has a story of its own.
	only string
}

func (c chains) storyOf(f finding.Finding) story {
	s := story{alike: alikeOf(f)}
	switch {
	case f.Subject != "":
		s.resource, s.cause = "", "" // all that one subject is refused
	case f.Resource == "" && f.Kind != finding.Lost:
		s.only = f.ID // each workload and budget has its own reason
	}
	return s
}

// tell writes a group. first begins its first line, and indent all below it.
func (c chains) tell(group []finding.Finding, first, indent string) {
	for _, line := range folded(group) {
		c.say(first, "", line)
		first = indent
	}
	quoted := group[len(group)-1]
	if len(group) > mostAlike+1 {
		quoted = group[0]
	}
	c.quote(indent, quoted.Quote)

	var effects []finding.Finding
	for _, f := range group {
		for _, effect := range c.effects[f.ID] {
			if !c.printed[effect.ID] {
				c.printed[effect.ID] = true
				effects = append(effects, effect)
			}
		}
	}
	branches := groupBy(effects, c.storyOf)
	for i, branch := range branches {
		if i < len(branches)-1 {
			c.tell(branch, indent+"├─ ", indent+"│  ")
		} else {
			c.tell(branch, indent+"└─ ", indent+"   ")
		}
	}
}

// cautions writes the warnings and the preexisting findings. Those of one subject or one sort take one line.
func (p Printer) cautions(findings []finding.Finding) {
	type sort struct {
		story
		status finding.Status
	}
	sortOf := func(f finding.Finding) sort { return sort{chains{}.storyOf(f), f.Status} }
	for _, group := range groupBy(findings, sortOf) {
		text := group[0].Message
		if len(group) > 1 {
			text += fmt.Sprintf(" (and %d more like it)", len(group)-1)
		}
		p.say("  "+string(group[0].Status)+": ", "", text)
		if group[0].Kind == finding.Denial && group[0].Status == finding.Warning {
			p.Rules(group)
		}
	}
}

func (p Printer) quote(indent, text string) {
	quote := []rune(text)
	if len(quote) > longestQuote {
		quote = slices.Concat(quote[:longestQuote/3], []rune(" … "), quote[len(quote)-longestQuote*2/3:])
	}
	if len(quote) > 0 {
		p.say(indent+"  ", dim, "| "+string(quote))
	}
}
