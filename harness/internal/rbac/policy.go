package rbac

import (
	"fmt"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// Name names a role or a binding. The cluster-wide kinds have no namespace.
type Name struct{ Kind, Namespace, Name string }

func (n Name) String() string { return n.Kind + " " + path.Join(n.Namespace, n.Name) }

// Binding is a RoleBinding or a ClusterRoleBinding.
type Binding struct {
	Name
	Role     Name
	Subjects []rbacv1.Subject
}

// Policy is a set of RBAC objects.
type Policy struct {
	Roles    map[Name][]rbacv1.PolicyRule
	Bindings []Binding
	// Accounts holds the user names of the service accounts that exist.
	Accounts map[string]bool
}

// NewPolicy is empty.
func NewPolicy() *Policy {
	return &Policy{Roles: map[Name][]rbacv1.PolicyRule{}, Accounts: map[string]bool{}}
}

// Bind adds a binding.
func (p *Policy) Bind(name Name, ref rbacv1.RoleRef, subjects []rbacv1.Subject) {
	role := Name{Kind: ref.Kind, Name: ref.Name}
	if ref.Kind == "Role" {
		role.Namespace = name.Namespace
	}
	subjects = slices.Clone(subjects)
	for i, s := range subjects {
		if s.Kind == rbacv1.ServiceAccountKind && s.Namespace == "" {
			subjects[i].Namespace = name.Namespace
		}
	}
	p.Bindings = append(p.Bindings, Binding{name, role, subjects})
}

// Covers tells whether rules allow a call.
func Covers(rules []rbacv1.PolicyRule, call Call) bool {
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{call.Rule()})
	return covered
}

func (b Binding) reaches(call Call) bool { return b.Namespace == "" || b.Namespace == call.Namespace }

// Misbinding is a binding that looks meant to allow a call, and does not.
type Misbinding struct {
	Binding Binding
	// Stale is the index of a subject that names the right account in the wrong namespace.
	// It is -1 when the subject is right, and the role does not exist.
	Stale int
}

// Misbound finds the broken binding behind a denial, if there is one. A new rule would only paper over it.
func (p *Policy) Misbound(call Call) (Misbinding, bool) {
	namespace, name, ok := SplitServiceAccount(call.Subject)
	var dangling *Misbinding
	for _, b := range p.Bindings {
		rules, exists := p.Roles[b.Role]
		for i, s := range b.Subjects {
			switch {
			case !ok || !b.reaches(call) || s.Kind != rbacv1.ServiceAccountKind || s.Name != name:
			case s.Namespace != namespace && !p.Accounts[ServiceAccount(s.Namespace, name)] && Covers(rules, call):
				return Misbinding{b, i}, true
			case s.Namespace == namespace && !exists:
				dangling = &Misbinding{b, -1}
			}
		}
	}
	if dangling == nil {
		return Misbinding{}, false
	}
	return *dangling, true
}

// Advice says how to mend the binding for the denied subject.
func (m Misbinding) Advice(subject string) string {
	if m.Stale < 0 {
		return fmt.Sprintf("%s names %s, which does not exist; create it, or mend the name", m.Binding.Name, m.Binding.Role)
	}
	namespace, _, _ := SplitServiceAccount(subject)
	return fmt.Sprintf("%s still names the account in namespace %s; change that subject's namespace to %s", m.Binding.Name, m.Binding.Subjects[m.Stale].Namespace, namespace)
}
