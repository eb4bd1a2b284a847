package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// mostNames is how many objects a rule names before their names are taken to be endless.
const mostNames = 8

// grants is a fix as it grows.
type grants struct {
	// known is the cluster's RBAC with no fix.
	known []rbac.Object
	// calls holds each call to allow, with the number of the cluster that first refused it.
	calls map[rbac.Call]int
	// certain holds the calls that stay whether or not a run uses them. Either their use leaves no trace in the
	// audit log, or they were dropped once and then denied again.
	certain map[rbac.Call]bool
	// corrected are bindings with a subject put right.
	corrected map[rbac.Name]rbac.Object
	// advice tells of faults that are not a missing rule.
	advice []string
	// withheld are the dangerous calls, unless those are allowed.
	withheld       []rbac.Permission
	allowDangerous bool
	// changes counts the times that the fix has changed.
	changes, cluster int
}

func newGrants(allowDangerous bool) grants {
	return grants{
		calls: map[rbac.Call]int{}, certain: map[rbac.Call]bool{}, corrected: map[rbac.Name]rbac.Object{},
		allowDangerous: allowDangerous,
	}
}

// unused gives the granted calls that nobody made in a run.
func (g *grants) unused(access *evidence.Access) []rbac.Call {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(g.calls), rbac.Compare), func(call rbac.Call) bool {
		covers := func(u evidence.Use) bool { return rbac.Permission{Call: call}.Covers(u.Call, u.Groups) }
		return access == nil || g.certain[anyNameOf(call)] || slices.ContainsFunc(access.Uses, covers)
	})
}

// drop takes calls out of the fix. One that is denied again then stays.
func (g *grants) drop(calls []rbac.Call) {
	for _, call := range calls {
		delete(g.calls, call)
		g.certain[anyNameOf(call)] = true
	}
	g.changes++
}

func anyNameOf(call rbac.Call) rbac.Call {
	call.Name = ""
	return call
}

// learn adds the objects that this cluster has and no earlier one got as far as.
func (g *grants) learn(live []rbac.Object) {
	g.known = rbac.Replace(live, g.objects(), g.known)
}

func (g *grants) advise(text string) {
	if !slices.Contains(g.advice, text) {
		g.advice = append(g.advice, text)
	}
}

// add fixes one denial, whose generated names have been dropped.
func (g *grants) add(call rbac.Call, class rbac.Class, message string) {
	switch {
	case class == rbac.Escalation:
		for _, lacking := range rbac.NotHeld(message) {
			lacking.Subject = call.Subject
			if lacking.NonResourceURL == "" {
				lacking.Namespace = call.Namespace
			}
			g.allow(lacking)
			g.certain[anyNameOf(lacking)] = true
		}
	case class == rbac.OwnerReference && strings.Contains(message, "blockOwnerDeletion"):
		g.advise(fmt.Sprintf("%s needs update on the finalizers of the owner of its %s, and the audit log does not say what that owner is",
			rbac.Short(call.Subject), call.Resource))
	case class == rbac.OwnerReference:
		call.Verb, call.Subresource = "delete", ""
		g.allow(call)
		g.certain[anyNameOf(call)] = true
	default:
		broken, found := rbac.NewPolicy(g.known).Misbound(call)
		if found {
			g.advise("the fault is not a missing rule: " + broken.Advice(call.Subject))
		}
		if found && broken.Stale >= 0 {
			g.correct(broken, call)
		} else {
			g.allow(call)
		}
	}
}

func (g *grants) correct(broken rbac.Misbinding, call rbac.Call) {
	binding, begun := g.corrected[broken.Binding.Name]
	if !begun {
		binding = broken.Binding
		binding.Subjects = slices.Clone(binding.Subjects)
	}
	if namespace, _, _ := rbac.SplitServiceAccount(call.Subject); binding.Subjects[broken.Stale].Namespace != namespace {
		binding.Subjects[broken.Stale].Namespace = namespace
		g.corrected[binding.Name] = binding
		g.changes++
	}
}

func (g *grants) allow(call rbac.Call) {
	call.Name = call.NameInRule()
	anyName := anyNameOf(call)
	if g.calls[call] > 0 || g.calls[anyName] > 0 {
		return
	} else if p := (rbac.Permission{Call: call}); call.Danger() != "" && !g.allowDangerous {
		if !slices.Contains(g.withheld, p) {
			g.withheld = append(g.withheld, p)
		}
		return
	}
	named, renamed := 0, false
	isSibling := func(other rbac.Call, _ int) bool { return anyNameOf(other) == anyName }
	for other, cluster := range g.calls {
		if isSibling(other, 0) {
			named, renamed = named+1, renamed || cluster < g.cluster
		}
	}
	// A name that a fresh cluster changes was generated.
	if call.Name == "" || renamed || named >= mostNames {
		maps.DeleteFunc(g.calls, isSibling)
		call = anyName
	}
	g.calls[call] = g.cluster
	g.changes++
}

// needed leaves out a call in a namespace that is also allowed in all of them.
func (g *grants) needed() []rbac.Call {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(g.calls), rbac.Compare), func(call rbac.Call) bool {
		named, unnamed := call, call
		named.Namespace, unnamed.Namespace, unnamed.Name = "", "", ""
		return call.Namespace != "" && g.calls[named]+g.calls[unnamed] > 0
	})
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]+`)

// objects gives a role and a binding for each subject and namespace. A role that a binding names in vain is created instead.
func (g *grants) objects() []rbac.Object {
	policy, all := rbac.NewPolicy(g.known), maps.Clone(g.corrected)
	for _, call := range g.needed() {
		namespace, account, isAccount := rbac.SplitServiceAccount(call.Subject)
		subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}
		if !isAccount {
			subject = rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: call.Subject}
		}
		role := rbac.Name{Kind: rbac.ClusterRole, Name: "rehearse-fix." + notInName.ReplaceAllString(strings.ToLower(rbac.Short(call.Subject)), ".")}
		if call.Namespace != "" {
			role.Kind, role.Namespace = rbac.Role, call.Namespace
		}
		if broken, found := policy.Misbound(call); found && broken.Stale < 0 {
			role = broken.Binding.Role()
		} else {
			name := rbac.Name{Kind: role.Kind + "Binding", Namespace: role.Namespace, Name: role.Name}
			all[name] = rbac.Object{
				Name: name, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Name},
				Subjects: []rbacv1.Subject{subject},
			}
		}
		all[role] = rbac.Object{Name: role, Rules: append(all[role].Rules, call.Rule())}
	}
	objects := slices.SortedFunc(maps.Values(all), func(a, b rbac.Object) int {
		return cmp.Or(cmp.Compare(a.Name.Name, b.Name.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind))
	})
	for i := range objects {
		objects[i].Rules = rbac.Compact(objects[i].Rules)
	}
	return objects
}

// homes says in which of the scenario's own roles each rule belongs.
func (g *grants) homes(written []rbac.Object, markers bool) (lines []string) {
	policy, files := rbac.NewPolicy(g.known), rbac.NewPolicy(written)
	calls := map[string][]rbac.Call{}
	for _, call := range g.needed() {
		heading := rbac.Short(call.Subject) + " has no role of its own that reaches these; keep the fix's:"
		belong := func(home rbac.Name, where string) {
			heading = fmt.Sprintf("for %s, these belong in %s (%s)", rbac.Short(call.Subject), home, where)
			if call.Namespace != home.Namespace {
				heading += ", though they are needed only in " + call.Namespace
			}
			heading += ":"
		}
		if broken, found := policy.Misbound(call); found && broken.Stale < 0 {
			heading = fmt.Sprintf("for %s, the missing %s needs these:", rbac.Short(call.Subject), broken.Binding.Role())
		} else if home, found := policy.Home(call, func(role rbac.Name) bool { _, ok := files.Object(role); return ok }); found {
			role, _ := files.Object(home)
			belong(home, role.From)
		} else if home, found := policy.Home(call, func(role rbac.Name) bool { return !strings.HasPrefix(role.Name, "system:") }); found {
			belong(home, "in none of the scenario's files")
		}
		calls[heading] = append(calls[heading], call)
	}
	for _, heading := range slices.Sorted(maps.Keys(calls)) {
		var rules []rbacv1.PolicyRule
		for _, call := range calls[heading] {
			rules = append(rules, call.Rule())
		}
		lines = append(lines, heading)
		for _, rule := range rbac.Compact(rules) {
			lines = append(lines, "  - "+rbac.Suggest(rule))
			if markers {
				lines = append(lines, "    "+rbac.Marker(rule))
			}
		}
	}
	return lines
}
