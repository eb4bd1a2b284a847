package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// Permissions lists permissions as rules, by subject and scope, under a heading. With none, there is no heading either.
func Permissions(heading, sign string, permissions []rbac.Permission) (lines []string) {
	type group struct{ subject, namespace string }
	groups := map[group][]rbac.Permission{}
	for _, p := range permissions {
		groups[group{p.Subject, p.Namespace}] = append(groups[group{p.Subject, p.Namespace}], p)
	}
	for _, g := range slices.SortedFunc(maps.Keys(groups), func(a, b group) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.namespace, b.namespace))
	}) {
		scope := "cluster-wide"
		if g.namespace != "" {
			scope = "in " + g.namespace
		}
		lines = append(lines, "  "+rbac.Short(g.subject)+", "+scope)
		byDanger := map[string][]rbacv1.PolicyRule{}
		for _, p := range groups[g] {
			danger := ""
			if p.Danger() != "" && sign == "+" {
				danger = "   DANGEROUS: " + p.Danger()
			}
			if p.Of != "" {
				lines = append(lines, "    "+sign+" all that Kubernetes' "+p.Of+" grants")
			} else {
				byDanger[danger] = append(byDanger[danger], p.Exactly())
			}
		}
		for _, danger := range slices.Sorted(maps.Keys(byDanger)) {
			for _, rule := range rbac.Compact(byDanger[danger]) {
				lines = append(lines, "    "+sign+" "+rbac.FormatRule(rule)+danger)
			}
		}
	}
	return Under(heading, lines)
}

// Dangling lists broken bindings.
func Dangling(bindings []string) (lines []string) {
	for _, text := range bindings {
		lines = append(lines, "  "+text)
	}
	return Under("dangling:", lines)
}

// Under puts a heading over lines, if there are any.
func Under(heading string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{heading}, lines...)
}

// Expect writes the block of a scenario that expects these denials.
func Expect(findings []finding.Finding) (lines []string) {
	for _, f := range findings {
		fields := []string{"kind: denial"}
		if f.Cause != string(rbac.Authorizer) {
			fields = append(fields, "cause: "+f.Cause)
		}
		// Not the object's name or namespace, which are the reporter's own.
		for _, field := range [][2]string{{"subject", f.Subject}, {"verb", f.Verb}, {"group", f.Group}, {"resource", f.FullResource()}, {"nonResourceURL", f.NonResourceURL}} {
			if field[1] != "" {
				fields = append(fields, field[0]+": "+strconv.Quote(strings.ReplaceAll(field[1], "${", "$${")))
			}
		}
		if line := "  - {" + strings.Join(fields, ", ") + "}"; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return Under("expect:", lines)
}
