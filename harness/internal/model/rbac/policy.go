package rbac

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// Policy answers as the RBAC authorizer would, for a set of objects.
type Policy struct {
	objects  map[Name]Object
	bindings []Object
	byHolder map[string][]Object
	// byAccount holds the bindings of the service accounts of one name, in any namespace.
	byAccount map[string][]Object
	// parts holds, for each role, those whose own rules it has: itself, or all that it aggregates.
	parts map[Name][]Object
}

// NewPolicy indexes objects. Of two with one name, the later counts.
func NewPolicy(objects []Object) *Policy {
	p := &Policy{objects: map[Name]Object{}, byHolder: map[string][]Object{}, byAccount: map[string][]Object{}, parts: map[Name][]Object{}}
	var unique, clusterRoles []Object
	for _, o := range slices.Backward(objects) {
		if _, replaced := p.objects[o.Name]; !replaced {
			p.objects[o.Name], unique = o, append(unique, o)
		}
	}
	slices.Reverse(unique)
	for _, o := range unique {
		if o.Kind == ClusterRole {
			clusterRoles = append(clusterRoles, o)
		}
	}
	for _, o := range unique {
		if o.IsRole() {
			p.parts[o.Name] = gather(o, clusterRoles, map[Name]bool{})
		} else if o.Kind != rbacv1.ServiceAccountKind {
			p.bindings = append(p.bindings, o)
		}
		for _, holder := range o.Holders() {
			p.byHolder[holder] = append(p.byHolder[holder], o)
			if _, name, isAccount := SplitServiceAccount(holder); isAccount {
				p.byAccount[name] = append(p.byAccount[name], o)
			}
		}
	}
	return p
}

// gather follows aggregation. The controller overwrites an aggregated role's own rules.
func gather(role Object, clusterRoles []Object, seen map[Name]bool) (parts []Object) {
	seen[role.Name] = true
	if role.Aggregation == nil {
		return []Object{role}
	}
	for _, s := range role.Aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		for _, other := range clusterRoles {
			if err == nil && !seen[other.Name] && selector.Matches(labels.Set(other.Labels)) {
				parts = append(parts, gather(other, clusterRoles, seen)...)
			}
		}
	}
	return parts
}

// Object finds one by name.
func (p *Policy) Object(name Name) (Object, bool) {
	o, ok := p.objects[name]
	return o, ok
}

// HasAccount tells whether a subject's service account exists.
func (p *Policy) HasAccount(subject string) bool {
	namespace, name, _ := SplitServiceAccount(subject)
	_, ok := p.objects[Name{rbacv1.ServiceAccountKind, namespace, name}]
	return ok
}

// Covers tells whether rules allow a call.
func Covers(rules []rbacv1.PolicyRule, call Call) bool {
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{call.Exactly()})
	return covered
}

func reaches(binding Object, call Call) bool {
	return binding.Namespace == "" || binding.Namespace == call.Namespace
}

func (p *Policy) roleCovers(role Name, call Call) bool {
	return slices.ContainsFunc(p.parts[role], func(part Object) bool { return Covers(part.Rules, call) })
}

// Allows tells whether the call's subject, in these groups, may make it.
func (p *Policy) Allows(call Call, groups []string) bool {
	holders := []string{call.Subject}
	for _, group := range groups {
		holders = append(holders, groupPrefix+group)
	}
	return slices.Contains(groups, "system:masters") || slices.ContainsFunc(holders, func(holder string) bool {
		return slices.ContainsFunc(p.byHolder[holder], func(b Object) bool { return reaches(b, call) && p.roleCovers(b.Role(), call) })
	})
}

// Home finds the role in which a rule for the call belongs, among those that its subject has and that pass the test.
// It prefers one that speaks of the same resource, then of the same group, and then the longest.
func (p *Policy) Home(call Call, eligible func(Name) bool) (home Name, found bool) {
	best := -1
	for _, b := range p.byHolder[call.Subject] {
		for _, role := range p.parts[b.Role()] {
			score := len(role.Rules)
			for weight, same := range map[int]func(rbacv1.PolicyRule) bool{
				1 << 10: func(r rbacv1.PolicyRule) bool { return slices.Contains(r.APIGroups, call.Group) },
				1 << 11: func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, call.Resource) },
			} {
				if slices.ContainsFunc(role.Rules, same) {
					score += weight
				}
			}
			if reaches(b, call) && eligible(role.Name) && score > best {
				home, best = role.Name, score
			}
		}
	}
	return home, best >= 0
}

// Misbinding is a binding that looks meant to allow a call, and does not.
type Misbinding struct {
	Binding Object
	// Stale is the index of a subject that names the right account in the wrong namespace.
	// It is -1 when the subject is right, and the role does not exist.
	Stale int
}

// Misbound finds the broken binding behind a denial, if there is one. A new rule would only paper over it.
func (p *Policy) Misbound(call Call) (dangling Misbinding, found bool) {
	_, name, isAccount := SplitServiceAccount(call.Subject)
	for _, b := range p.byAccount[name] {
		_, exists := p.objects[b.Role()]
		for i, holder := range b.Holders() {
			switch {
			case !isAccount || !reaches(b, call) || b.Subjects[i].Kind != rbacv1.ServiceAccountKind || b.Subjects[i].Name != name:
			case holder != call.Subject && !p.HasAccount(holder) && p.roleCovers(b.Role(), call):
				return Misbinding{b, i}, true
			case holder == call.Subject && !exists:
				dangling, found = Misbinding{b, -1}, true
			}
		}
	}
	return dangling, found
}

// Advice says how to fix the binding for the denied subject.
func (m Misbinding) Advice(subject string) string {
	if m.Stale < 0 {
		return fmt.Sprintf("%s names %s, which does not exist; create it, or fix the name", m.Binding.Name, m.Binding.Role())
	}
	from, _, _ := SplitServiceAccount(m.Binding.Holders()[m.Stale])
	to, _, _ := SplitServiceAccount(subject)
	return fmt.Sprintf("%s still names the account in namespace %s; change that subject's namespace to %s", m.Binding.Name, from, to)
}
