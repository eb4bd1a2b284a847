package rbac

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Rule is the narrowest rule that allows the call, and will allow it next time too.
func (c Call) Rule() rbacv1.PolicyRule {
	c.Name = c.NameInRule()
	return c.Exactly()
}

// Caution says what a rule with no resourceNames gives away, where that is much. It is empty for most rules.
func Caution(rule rbacv1.PolicyRule) string {
	switch {
	case len(rule.ResourceNames) > 0 || !slices.Contains(rule.APIGroups, ""):
		return ""
	case slices.Contains(rule.Resources, "serviceaccounts/token"):
		return "this gives the token of every service account there; add resourceNames"
	case slices.Contains(rule.Resources, "secrets") && slices.Contains(rule.Verbs, "get"):
		return "this lets it read every Secret there"
	}
	return ""
}

// Suggest writes a rule as FormatRule does, with its Caution as a comment.
func Suggest(rule rbacv1.PolicyRule) string {
	if caution := Caution(rule); caution != "" {
		return FormatRule(rule) + "  # " + caution
	}
	return FormatRule(rule)
}

// Exactly is the rule with all that the call says.
func (c Call) Exactly() rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: []string{c.Verb}}
	if c.NonResourceURL != "" {
		rule.NonResourceURLs = []string{c.NonResourceURL}
		return rule
	}
	rule.APIGroups, rule.Resources = []string{c.Group}, []string{c.FullResource()}
	if c.Name != "" {
		rule.ResourceNames = []string{c.Name}
	}
	return rule
}

// Compact joins rules that differ in one list only, which never widens them.
func Compact(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	for _, list := range []func(*rbacv1.PolicyRule) *[]string{
		func(r *rbacv1.PolicyRule) *[]string { return &r.Verbs },
		func(r *rbacv1.PolicyRule) *[]string { return &r.ResourceNames },
		func(r *rbacv1.PolicyRule) *[]string { return &r.Resources },
	} {
		var joined []rbacv1.PolicyRule
		at := map[string]int{}
		for _, rule := range rules {
			rest := *rule.DeepCopy()
			*list(&rest) = nil
			// No names means every name, so such a rule never joins one that has some.
			key := fmt.Sprint(FormatRule(rest), len(*list(&rule)) == 0)
			i, ok := at[key]
			if !ok {
				i, at[key], joined = len(joined), len(joined), append(joined, rest)
			}
			values := list(&joined[i])
			*values = append(*values, *list(&rule)...)
		}
		for i := range joined {
			values := list(&joined[i])
			slices.Sort(*values)
			*values = slices.Compact(*values)
		}
		rules = joined
	}
	return rules
}

// FormatRule writes a rule as one line of YAML.
func FormatRule(rule rbacv1.PolicyRule) string {
	var fields []string
	add := func(name string, values []string) {
		if len(values) == 0 {
			return
		}
		values = slices.Clone(values)
		for i, v := range values {
			if v == "" || v[0] < 'a' || strings.Trim(v, "abcdefghijklmnopqrstuvwxyz0123456789./-") != "" || name == "resourceNames" {
				values[i] = strconv.Quote(v)
			}
		}
		fields = append(fields, name+": ["+strings.Join(values, ", ")+"]")
	}
	add("apiGroups", rule.APIGroups)
	add("resources", rule.Resources)
	add("resourceNames", rule.ResourceNames)
	add("nonResourceURLs", rule.NonResourceURLs)
	add("verbs", rule.Verbs)
	return "{" + strings.Join(fields, ", ") + "}"
}
