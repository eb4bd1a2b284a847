package report

import (
	"cmp"
	"fmt"
	"reflect"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// mostNames is how many objects a suggested rule names. A program that asks for more would ask for others too.
const mostNames = 8

// remedy is advice alone, or what one subject lacks in one scope.
type remedy struct {
	Heading string
	Rules   []string
}

func remedies(findings []finding.Finding) (all []remedy) {
	var headings []string
	listed := map[string]bool{}
	rules := map[string][]rbacv1.PolicyRule{}
	names := map[alike]int{}
	for _, f := range findings {
		names[alikeOf(f)]++
	}
	for _, f := range findings {
		who, where := cmp.Or(rbac.Short(f.Subject), "the caller"), "a ClusterRole"
		if f.Namespace != "" {
			where = "a Role in " + f.Namespace
		}
		heading := "fix for " + cmp.Or(rbac.Short(f.Subject), f.Object, who) + ": " + f.Advice
		if f.Rule != nil {
			heading = fmt.Sprintf("missing rule for %s, in %s:", who, where)
			rule := *f.Rule
			if names[alikeOf(f)] > mostNames && f.Name != "" {
				rule.ResourceNames = nil
			}
			if last := len(rules[heading]) - 1; last < 0 || !reflect.DeepEqual(rules[heading][last], rule) {
				rules[heading] = append(rules[heading], rule)
			}
		}
		if (f.Rule != nil || f.Advice != "") && !listed[heading] {
			headings, listed[heading] = append(headings, heading), true
		}
	}
	for _, heading := range headings {
		r := remedy{Heading: heading}
		for _, rule := range rbac.Compact(rules[heading]) {
			r.Rules = append(r.Rules, "- "+rbac.Suggest(rule))
		}
		all = append(all, r)
	}
	return all
}

// Rules writes what each denied subject lacks, ready to paste into a role.
func (p Printer) Rules(findings []finding.Finding) { p.remedies(remedies(findings)) }

func (p Printer) remedies(all []remedy) {
	for _, r := range all {
		p.say("  ", "", r.Heading)
		for _, rule := range r.Rules {
			p.say("    ", "", rule)
		}
	}
}
