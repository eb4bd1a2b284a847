package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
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
			lines = append(lines, messageOf(f))
		}
		if len(shown) < len(same) {
			lines = append(lines, fmt.Sprintf("and %d more like these", len(same)-len(shown)))
		}
	}
	return lines
}

// messageOf also says how a finding stands against a baseline.
func messageOf(f finding.Finding) string {
	if f.Change == "" {
		return f.Message
	}
	return "[" + string(f.Change) + "] " + f.Message
}

// chain is a group of findings that are told together, and what follows from them.
type chain struct {
	findings []finding.Finding
	Lines    []string
	Quote    string
	Effects  []*chain
}

// chainsOf arranges findings as trees, causes first. Each comes once, under the first of its causes.
func chainsOf(findings []finding.Finding) []*chain {
	present, placed := map[string]bool{}, map[string]bool{}
	effectsOf := map[string][]finding.Finding{}
	for _, f := range findings {
		present[f.ID] = true
		for _, cause := range f.CausedBy {
			effectsOf[cause] = append(effectsOf[cause], f)
		}
	}
	var grow func(level []finding.Finding) []*chain
	grow = func(level []finding.Finding) (chains []*chain) {
		for _, group := range groupBy(level, togetherOf) {
			var effects []finding.Finding
			for _, f := range group {
				for _, effect := range effectsOf[f.ID] {
					if !placed[effect.ID] {
						placed[effect.ID] = true
						effects = append(effects, effect)
					}
				}
			}
			chains = append(chains, &chain{group, folded(group), quoteOf(group), grow(effects)})
		}
		return chains
	}
	return grow(slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return slices.ContainsFunc(f.CausedBy, func(id string) bool { return present[id] })
	}))
}

// all gives a chain and all below it, causes first.
func (c *chain) all() []*chain {
	all := []*chain{c}
	for _, effect := range c.Effects {
		all = append(all, effect.all()...)
	}
	return all
}

// together is the same for findings that are told over one quote and one tree of effects.
type together struct {
	alike
	// only is set for a finding that is told alone.
	only string
}

func togetherOf(f finding.Finding) together {
	t := together{alike: alikeOf(f)}
	switch {
	case f.Subject != "":
		t.resource, t.cause = "", "" // all that one subject is refused
	case f.Resource == "" && f.Kind != finding.Lost:
		t.only = f.ID // each workload and budget has its own reason
	}
	return t
}

// quoteOf gives the quote of a finding whose message is shown, with the middle of a long one left out.
func quoteOf(group []finding.Finding) string {
	quoted := group[len(group)-1]
	if len(group) > mostAlike+1 {
		quoted = group[0]
	}
	return withoutMiddle(quoted.Quote, longestQuote)
}

// The most characters that are shown. report.json has them all.
const (
	longestQuote = 600
	longestError = 3000
)

func withoutMiddle(text string, longest int) string {
	runes := []rune(text)
	if len(runes) <= longest {
		return text
	}
	return string(runes[:longest/3]) + " … " + string(runes[len(runes)-longest*2/3:])
}

// Chains writes findings as trees, causes first.
func (p Printer) Chains(findings []finding.Finding) {
	for _, c := range chainsOf(findings) {
		p.group(c, "  ", "  ")
		p.effects(c, "  ")
	}
}

// group writes a chain's own findings. first begins its first line, and indent all below it.
func (p Printer) group(c *chain, first, indent string) {
	for _, line := range c.Lines {
		p.say(first, "", line)
		first = indent
	}
	if c.Quote != "" {
		p.say(indent+"  ", dim, "| "+c.Quote)
	}
}

func (p Printer) effects(c *chain, indent string) {
	for i, effect := range c.Effects {
		first, below := "├─ ", "│  "
		if i == len(c.Effects)-1 {
			first, below = "└─ ", "   "
		}
		p.group(effect, indent+first, indent+below)
		p.effects(effect, indent+below)
	}
}
