package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Permissions lists permissions as rules, by subject and scope, under a heading. With none, there is no heading either.
func Permissions(heading, sign string, permissions []rbac.Permission) []string {
	return permissionLines(heading, sign, permissions, nil)
}

// Gained lists what a diff gains, and what a subject already had of a rule that is widened.
func Gained(heading string, d rbac.Diff) []string {
	return permissionLines(heading, "+", d.Gained, d.Widened)
}

// Lost lists what a diff loses, and what a subject still has of a rule that is narrowed.
func Lost(heading string, d rbac.Diff) []string {
	return permissionLines(heading, "-", d.Lost, d.Narrowed)
}

func permissionLines(heading, sign string, permissions []rbac.Permission, partials []rbac.Partial) (lines []string) {
	keeps := map[rbac.Permission][]rbac.Permission{}
	for _, p := range partials {
		keeps[p.Permission] = p.Kept
	}
	for _, group := range bySubjectAndScope(permissions) {
		lines = append(lines, "  "+rbac.Short(group[0].Subject)+", "+scopeOf(group[0]))
		var whole, partial, except []rbac.Permission
		for _, p := range group {
			if keeps[p] == nil {
				whole = append(whole, p)
			} else {
				partial, except = append(partial, p), append(except, keeps[p]...)
			}
		}
		gained, change, kept := sign == "+", "   only narrowed", "still has "
		if gained {
			change, kept = "   widened", "already had "
		}
		for _, rule := range asRules(whole, "", gained) {
			lines = append(lines, "    "+sign+" "+rule)
		}
		for _, rule := range asRules(partial, change, gained) {
			lines = append(lines, "    "+sign+" "+rule)
		}
		for _, part := range bySubjectAndScope(except) {
			where := ""
			if part[0].Namespace != group[0].Namespace {
				where = " " + scopeOf(part[0])
			}
			for _, rule := range asRules(part, where, false) {
				lines = append(lines, "      "+kept+rule)
			}
		}
	}
	return Under(heading, lines)
}

func bySubjectAndScope(permissions []rbac.Permission) [][]rbac.Permission {
	groups := map[[2]string][]rbac.Permission{}
	for _, p := range permissions {
		key := [2]string{p.Subject, p.Namespace}
		groups[key] = append(groups[key], p)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []rbac.Permission) int {
		return cmp.Or(cmp.Compare(a[0].Subject, b[0].Subject), cmp.Compare(a[0].Namespace, b[0].Namespace))
	})
}

func scopeOf(p rbac.Permission) string {
	if p.Namespace == "" {
		return "cluster-wide"
	}
	return "in " + p.Namespace
}

// asRules writes permissions as few rules, each with the note after it.
func asRules(permissions []rbac.Permission, note string, markDangers bool) (lines []string) {
	byDanger := map[string][]rbacv1.PolicyRule{}
	for _, p := range permissions {
		danger := ""
		if p.Danger() != "" && markDangers {
			danger = "   DANGEROUS: " + p.Danger()
		}
		if p.Of != "" {
			lines = append(lines, "all that Kubernetes' "+p.Of+" grants"+note)
		} else {
			byDanger[danger] = append(byDanger[danger], p.Exactly())
		}
	}
	lines = slices.Compact(lines)
	for _, danger := range slices.Sorted(maps.Keys(byDanger)) {
		for _, rule := range rbac.Compact(byDanger[danger]) {
			lines = append(lines, rbac.FormatRule(rule)+note+danger)
		}
	}
	return lines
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
	listed := map[string]bool{}
	for _, f := range findings {
		fields := []string{"kind: denial"}
		if f.Cause != finding.Authorizer {
			fields = append(fields, "cause: "+f.Cause)
		}
		// Not the object's name or namespace, which are the reporter's own.
		for _, field := range [][2]string{
			{"subject", f.Subject}, {"verb", f.Verb}, {"group", f.Group},
			{"resource", f.FullResource()}, {"nonResourceURL", f.NonResourceURL},
		} {
			if field[1] != "" {
				fields = append(fields, field[0]+": "+strconv.Quote(strings.ReplaceAll(field[1], "${", "$${")))
			}
		}
		if line := "  - {" + strings.Join(fields, ", ") + "}"; !listed[line] {
			lines, listed[line] = append(lines, line), true
		}
	}
	return Under("expect:", lines)
}
