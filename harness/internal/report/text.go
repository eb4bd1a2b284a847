package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// Printable escapes what a terminal would act on, so that text from a cluster stays text.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("  ")
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Printer writes results for a person.
type Printer struct {
	Out   io.Writer
	Color bool
}

const (
	red    = "31;1"
	green  = "32;1"
	yellow = "33;1"
	dim    = "2"

	longestQuote = 600
)

func (p Printer) paint(color, text string) string {
	if !p.Color || color == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// say writes untrusted text. Later lines carry a bar, so that none can pass for ours, or for a command to a CI runner.
func (p Printer) say(indent, color, text string) {
	for i, line := range strings.Split(strings.TrimRight(text, "\r\n"), "\n") {
		if i > 0 || strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = "| " + line
		}
		_, _ = fmt.Fprintln(p.Out, indent+p.paint(color, Printable(line)))
		indent = strings.Map(func(r rune) rune { return cmp.Or(map[rune]rune{'│': '│', '├': '│'}[r], ' ') }, indent)
	}
}

// Scenario writes a verdict, and all that is needed to understand it.
func (p Printer) Scenario(s Scenario) {
	label, color := strings.ToUpper(string(s.Verdict)), map[Verdict]string{Pass: green, Fail: red, Error: yellow}[s.Verdict]
	shown := slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool {
		return !f.Status.Fails(s.Strict) && (s.Verdict != Error || f.Status != Preexisting)
	})
	headline := fmt.Sprintf("%.0fs", s.Seconds)
	if s.Reproduced {
		headline = "reproduced, " + headline
	} else if s.Verdict == Fail && len(s.NotReproduced) > 0 {
		headline = "not reproduced, " + headline
	}
	_, _ = fmt.Fprintf(p.Out, "%s  %s   %s\n", p.paint(color, label), Printable(s.Name), headline)
	for _, step := range s.Steps {
		if ofStep := slices.DeleteFunc(slices.Clone(shown), func(f Finding) bool { return f.Step != step.Step }); len(ofStep) > 0 {
			p.say("  ", dim, fmt.Sprintf("step %d, %s", step.Step, step.Title))
			p.Chains(ofStep)
		}
	}
	p.Rules(shown)
	for _, text := range s.NotReproduced {
		p.say("  ", "", text)
	}
	for _, text := range s.Errors {
		p.say("  could not tell: ", "", text)
	}
	p.rest(s, shown)
}

func (p Printer) rest(s Scenario, shown []Finding) {
	quiet := map[Status]int{}
	for _, f := range s.Findings {
		switch {
		case slices.ContainsFunc(shown, func(other Finding) bool { return other.ID == f.ID }):
		case f.Status == Warning || f.Status == Preexisting:
			p.say("  "+string(f.Status)+": ", "", f.Message)
		default:
			quiet[f.Status]++
		}
	}
	for _, step := range s.Steps {
		p.outages(step)
	}
	for _, note := range s.Notes {
		p.say("  ", dim, "note: "+note)
	}
	if len(quiet) > 0 {
		p.say("  ", dim, fmt.Sprintf("not shown: %d healed, %d allowed", quiet[Healed], quiet[Allowed]))
	}
}

// outages tells of those that were out equally long in one line: a controller's twenty webhooks go down together.
func (p Printer) outages(step Step) {
	for left := slices.Clone(step.Unavailable); len(left) > 0; {
		first, before := left[0], len(left)
		kind, _, _ := strings.Cut(first.Object, " ")
		left = slices.DeleteFunc(left, func(u Unavailable) bool { return u.Seconds == first.Seconds && strings.HasPrefix(u.Object, kind) })
		who := first.Object + " was"
		if others := before - len(left) - 1; others > 0 {
			who = fmt.Sprintf("%s and %d more were", first.Object, others)
		}
		if first.Seconds > 0 {
			p.say("  ", dim, fmt.Sprintf("step %d: %s unavailable for %.1fs", step.Step, who, first.Seconds))
		}
	}
}

// Chains writes findings as trees, causes first. Causes with the same effects share one tree.
func (p Printer) Chains(findings []Finding) {
	effects := map[string][]Finding{}
	present := map[string]bool{}
	for _, f := range findings {
		present[f.ID] = true
		for _, cause := range f.CausedBy {
			effects[cause] = append(effects[cause], f)
		}
	}
	sameEffects := func(a, b Finding) bool {
		return slices.EqualFunc(effects[a.ID], effects[b.ID], func(a, b Finding) bool { return a.ID == b.ID })
	}
	done := map[string]bool{}
	var tree func(f Finding, indent string)
	tree = func(f Finding, indent string) {
		branches := slices.DeleteFunc(slices.Clone(effects[f.ID]), func(effect Finding) bool { return done[effect.ID] })
		for i, effect := range branches {
			branch, below := "├─ ", "│  "
			if i == len(branches)-1 {
				branch, below = "└─ ", "   "
			}
			done[effect.ID] = true
			p.say(indent+branch, "", effect.Message)
			p.quote(indent+below, effect.Quote)
			tree(effect, indent+below)
		}
	}
	roots := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return slices.ContainsFunc(f.CausedBy, func(id string) bool { return present[id] })
	})
	for len(roots) > 0 {
		first, peers := roots[0], []Finding{}
		roots = slices.DeleteFunc(roots, func(f Finding) bool {
			isPeer := f.ID == first.ID || f.Kind == Denial && f.Subject == first.Subject && sameEffects(f, first)
			if isPeer {
				peers = append(peers, f)
			}
			return isPeer
		})
		for _, f := range peers {
			p.say("  ", "", f.Message)
		}
		p.quote("  ", peers[len(peers)-1].Quote)
		tree(first, "  ")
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

// Rules writes what each denied subject lacks, ready to paste into a role.
func (p Printer) Rules(findings []Finding) {
	type role struct{ subject, namespace string }
	var roles []role
	var advice []string
	rules := map[role][]rbacv1.PolicyRule{}
	for _, f := range findings {
		if text := "fix for " + rbac.Short(f.Subject) + ": " + f.Advice; f.Advice != "" && !slices.Contains(advice, text) {
			advice = append(advice, text)
			p.say("  ", "", text)
		}
		if r := (role{f.Subject, f.Namespace}); f.Rule != nil {
			if rules[r] == nil {
				roles = append(roles, r)
			}
			rules[r] = append(rules[r], *f.Rule)
		}
	}
	for _, r := range roles {
		where := "a ClusterRole"
		if r.namespace != "" {
			where = "a Role in " + r.namespace
		}
		p.say("  ", "", fmt.Sprintf("missing rule for %s, in %s:", cmp.Or(rbac.Short(r.subject), "the caller"), where))
		for _, rule := range rbac.Compact(rules[r]) {
			p.say("    ", "", "- "+rbac.FormatRule(rule))
		}
	}
}

// Totals writes the closing line.
func (p Printer) Totals(r Report, file string) {
	count := map[Verdict]int{}
	for _, s := range r.Scenarios {
		count[s.Verdict]++
	}
	p.say("", "", fmt.Sprintf("%d pass, %d fail, %d error; the report and the evidence are in %s", count[Pass], count[Fail], count[Error], file))
}
