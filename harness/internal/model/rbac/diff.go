package rbac

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// Permission is one verb on one resource, with a role's wildcards as they stand. Its Subject is a
// user name, "group NAME", or "holders of ROLE" for a role that nothing binds. No Namespace means all of them.
type Permission struct {
	Call
	// Of is set in place of the verb and resource for a role of Kubernetes' own, whose rules only a cluster knows.
	Of string `json:"allOf,omitempty"`
}

// TakenAway is a permission that a step of a run took away.
type TakenAway struct {
	Permission
	// Used is false if no call in the run needed it, so that the run says nothing of whether the program does.
	Used bool `json:"used"`
}

// Partial is a permission that one side has whole, and the other only in part, as for some resourceNames.
type Partial struct {
	Permission
	// Kept is the part that both sides have.
	Kept []Permission `json:"kept"`
}

// Diff is how effective permissions differ.
type Diff struct {
	Gained []Permission `json:"gained"`
	Lost   []Permission `json:"lost"`
	// Widened and Narrowed are those of Gained and Lost that are so only in part.
	Widened  []Partial `json:"widened"`
	Narrowed []Partial `json:"narrowed"`
	// Dangling describes the bindings that newly name an account or a role that does not exist.
	Dangling []string `json:"dangling"`
}

const unboundPrefix = "holders of "

// NewDiff compares two policies.
func NewDiff(before, after *Policy) Diff {
	bound := map[Name]bool{}
	for _, p := range []*Policy{before, after} {
		for _, b := range p.bindings {
			bound[b.Role()] = true
			for _, part := range p.parts[b.Role()] {
				bound[part.Name] = true
			}
		}
	}
	had, has := before.binding(bound).grants(), after.binding(bound).grants()
	known := sets.New(before.dangling()...)
	diff := Diff{Dangling: slices.DeleteFunc(after.dangling(), known.Has)}
	diff.Gained, diff.Widened = has.beyond(had)
	diff.Lost, diff.Narrowed = had.beyond(has)
	return diff
}

// binding gives each other role to a subject of its own, since a file of roles alone is a common thing to compare.
func (p *Policy) binding(except map[Name]bool) *Policy {
	out := *p
	out.byHolder = maps.Clone(p.byHolder)
	for role := range p.parts {
		if !except[role] {
			binding := Object{Name: Name{Namespace: role.Namespace}, RoleRef: rbacv1.RoleRef{Kind: role.Kind, Name: role.Name}}
			out.byHolder[unboundPrefix+role.String()] = []Object{binding}
		}
	}
	return &out
}

func (p *Policy) calls(binding Object) (calls []Call) {
	for _, role := range p.parts[binding.Role()] {
		for _, rule := range role.Rules {
			for _, c := range callsOf(rule) {
				// A URL is in no namespace, so only a ClusterRoleBinding grants one.
				c.Namespace = binding.Namespace
				if c.NonResourceURL == "" || c.Namespace == "" {
					calls = append(calls, c)
				}
			}
		}
	}
	return calls
}

func callsOf(rule rbacv1.PolicyRule) (calls []Call) {
	only := func(list []string) string { return strings.Join(list, "") } // it has one, or none
	for _, one := range validation.BreakdownRule(rule) {
		c := Call{Verb: only(one.Verbs), Group: only(one.APIGroups), Name: only(one.ResourceNames), NonResourceURL: only(one.NonResourceURLs)}
		c.Resource, c.Subresource, _ = strings.Cut(only(one.Resources), "/")
		calls = append(calls, c)
	}
	return calls
}

func (p *Policy) dangling() []string {
	found := []string{}
	// Files of roles and bindings alone say nothing of which accounts exist.
	knowsAccounts := slices.ContainsFunc(slices.Collect(maps.Keys(p.objects)), func(n Name) bool { return n.Kind == rbacv1.ServiceAccountKind })
	for _, b := range p.bindings {
		if _, exists := p.objects[b.Role()]; !exists {
			found = append(found, fmt.Sprintf("%s names %s, which does not exist", b.Name, b.Role()))
		}
		for _, holder := range b.Holders() {
			if _, name, ok := SplitServiceAccount(holder); ok && knowsAccounts && name != "default" && !p.HasAccount(holder) {
				found = append(found, fmt.Sprintf("%s names ServiceAccount %s, which does not exist", b.Name, Short(holder)))
			}
		}
	}
	return found
}

// Covers tells whether the permission allows a call by a user in these groups.
func (p Permission) Covers(call Call, groups []string) bool {
	group, isGroup := strings.CutPrefix(p.Subject, groupPrefix)
	return (p.Subject == call.Subject || isGroup && slices.Contains(groups, group)) &&
		(p.Namespace == "" || p.Namespace == call.Namespace) && Covers([]rbacv1.PolicyRule{p.Exactly()}, call)
}

// Danger says why a permission needs a second look. It is empty for most.
func (c Call) Danger() string {
	switch {
	case slices.Contains([]string{c.Verb, c.Group, c.Resource, c.Subresource}, "*") || strings.HasSuffix(c.NonResourceURL, "*"):
		return "a wildcard"
	case c.Verb == "escalate" || c.Verb == "bind":
		return "it can grant more than it holds"
	case strings.HasPrefix(c.Verb, "impersonate") || c.Group == "" && c.FullResource() == "serviceaccounts/token":
		return "it can act as another"
	case c.Group == "" && c.Resource == "secrets":
		return "Secrets"
	case c.Group == "" && slices.Contains([]string{"nodes/proxy", "pods/exec", "pods/attach"}, c.FullResource()):
		return "it can run commands in pods"
	}
	return ""
}
