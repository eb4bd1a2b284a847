package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// story is one cause and all that followed from it, headed by the part that users would notice first.
type story struct {
	impact
	// Step is its step's heading.
	Step string
	// Broke is that part. It is Cause itself if nothing worse followed.
	Broke, Cause *chain
}

// storiesOf gives the findings that explain the verdict, step by step, and the most noticeable first.
func storiesOf(s result.Scenario) (stories []story) {
	byStep := map[int][]finding.Finding{}
	for _, f := range s.Shown() {
		byStep[f.Step] = append(byStep[f.Step], f)
	}
	byRank := func(a, b *chain) int { return cmp.Compare(rankOf(a.findings[0]), rankOf(b.findings[0])) }
	for _, n := range slices.Sorted(maps.Keys(byStep)) {
		var ofStep []story
		for _, cause := range chainsOf(byStep[n]) {
			all := cause.all()
			slices.Reverse(all) // of two that rank the same, the effect says more
			broke := slices.MinFunc(all, byRank)
			ofStep = append(ofStep, story{impactOf(broke.findings[0]), stepHeading(s, n), broke, cause})
		}
		slices.SortStableFunc(ofStep, func(a, b story) int { return byRank(a.Broke, b.Broke) })
		stories = append(stories, ofStep...)
	}
	return stories
}

func stepHeading(s result.Scenario, n int) string {
	for _, step := range s.Steps {
		if step.Step == n {
			return fmt.Sprintf("step %d, %s", n, step.Title)
		}
	}
	return fmt.Sprint("step ", n)
}

// HasCause reports whether what broke follows from something else.
func (s story) HasCause() bool { return s.Broke != s.Cause }

// Chain is the tree below the heading, which has quoted what broke already.
func (s story) Chain() *chain {
	var unquoted func(c *chain) *chain
	unquoted = func(c *chain) *chain {
		copied := &chain{findings: c.findings, Lines: c.Lines, Quote: c.Quote}
		if c == s.Broke {
			copied.Lines, copied.Quote = []string{firstOf(c.Lines)}, ""
		}
		for _, effect := range c.Effects {
			copied.Effects = append(copied.Effects, unquoted(effect))
		}
		return copied
	}
	tree := unquoted(s.Cause)
	if len(s.Cause.all()) == 2 && s.HasCause() {
		tree.Effects = nil // its one effect is the heading
	}
	return tree
}

// Remedies gives the missing rules and the advice of all its findings.
func (s story) Remedies() []remedy {
	var findings []finding.Finding
	for _, c := range s.Cause.all() {
		findings = append(findings, c.findings...)
	}
	return remedies(findings)
}

// firstOf stands for several lines with the first.
func firstOf(lines []string) string {
	if len(lines) > 1 {
		return lines[0] + " (and more like it)"
	}
	return lines[0]
}

func (p Printer) stories(stories []story) {
	for i, s := range stories {
		newStep := i == 0 || s.Step != stories[i-1].Step
		if newStep {
			p.say("  ", dim, s.Step)
		}
		if newStep || s.Title != stories[i-1].Title {
			p.say("  ", red, s.Title)
		}
		p.group(s.Broke, "    ", "    ")
		chain, indent := s.Chain(), "    "
		if s.HasCause() {
			indent = "           "
			p.group(chain, "    cause: ", indent)
		}
		p.effects(chain, indent)
	}
}

// headline is a result in one row of an overview.
type headline struct {
	*result.Scenario
	// Title is our own text. Message and Cause are not.
	Title, Message, Cause string
	// others counts the stories that the row leaves out.
	others int
}

// More tells of the stories that the row leaves out.
func (h headline) More() string {
	switch h.others {
	case 0:
		return ""
	case 1:
		return " (and 1 other fault)"
	}
	return fmt.Sprintf(" (and %d other faults)", h.others)
}

func headlineOf(s *result.Scenario) headline {
	stories := storiesOf(*s)
	switch {
	case s.Verdict == finding.Fail && len(s.NotReproduced) > 0:
		return headline{Scenario: s, Title: "Not reproduced", Message: oneLine(s.Gist())}
	case s.Verdict == finding.Pass && stories == nil:
		return headline{Scenario: s, Title: "As expected", Message: "it has the findings that its scenario expects"}
	case s.Verdict == finding.Error || stories == nil:
		return headline{Scenario: s, Title: "Could not tell", Message: oneLine(s.Gist())}
	}
	first := stories[0]
	h := headline{Scenario: s, Title: first.Title, Message: oneLine(first.Broke.Lines[0]), others: len(stories) - 1}
	if first.HasCause() {
		h.Cause = oneLine(first.Cause.Lines[0])
	}
	return h
}

func oneLine(text string) string {
	const longest = 300
	first, _, _ := strings.Cut(text, "\n")
	if letters := []rune(first); len(letters) > longest {
		return string(letters[:longest]) + "…"
	}
	return first
}

// isClean reports whether a scenario passed with nothing broken.
func isClean(s result.Scenario) bool { return s.Outcome() == string(finding.Pass) }

// troubledOf gives the scenarios that are not clean: failures, then errors, then those that were meant to break.
func troubledOf(r result.Report) (rows []headline) {
	for i, s := range r.Scenarios {
		if !isClean(s) {
			rows = append(rows, headlineOf(&r.Scenarios[i]))
		}
	}
	order := []finding.Verdict{finding.Fail, finding.Error, finding.Pass}
	slices.SortStableFunc(rows, func(a, b headline) int {
		return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
	})
	return rows
}

func onlyPasses(scenarios []*result.Scenario) (passes []*result.Scenario) {
	for _, s := range scenarios {
		if isClean(*s) {
			passes = append(passes, s)
		}
	}
	return passes
}
