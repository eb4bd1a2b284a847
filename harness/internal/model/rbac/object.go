package rbac

import (
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

// The kinds that a policy is made of, besides rbacv1.ServiceAccountKind.
const (
	Role               = "Role"
	ClusterRole        = "ClusterRole"
	RoleBinding        = "RoleBinding"
	ClusterRoleBinding = "ClusterRoleBinding"
)

// Name names a role, a binding or a service account. The cluster-wide kinds have no namespace.
type Name struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (n Name) String() string { return n.Kind + " " + path.Join(n.Namespace, n.Name) }

// IsRole tells either kind of role.
func (n Name) IsRole() bool { return strings.HasSuffix(n.Kind, Role) }

// Object is a role, a binding or a service account, with only what the authorizer reads.
type Object struct {
	Name
	Labels      map[string]string       `json:"labels,omitempty"`
	Rules       []rbacv1.PolicyRule     `json:"rules,omitempty"`
	Aggregation *rbacv1.AggregationRule `json:"aggregationRule,omitempty"`
	RoleRef     rbacv1.RoleRef          `json:"roleRef,omitzero"`
	Subjects    []rbacv1.Subject        `json:"subjects,omitempty"`
	// From is the file and line that it was written on, if it is known.
	From string `json:"-"`
}

// Role is the role that a binding names.
func (o Object) Role() Name {
	if o.RoleRef.Kind == Role {
		return Name{Role, o.Namespace, o.RoleRef.Name}
	}
	return Name{Kind: o.RoleRef.Kind, Name: o.RoleRef.Name}
}

const groupPrefix = "group "

// Holders names a binding's subjects: users by their user names, and groups as "group NAME".
func (o Object) Holders() []string {
	holders := make([]string, len(o.Subjects))
	for i, s := range o.Subjects {
		switch holders[i] = s.Name; {
		case s.Kind == rbacv1.GroupKind:
			holders[i] = groupPrefix + s.Name
		case s.Kind == rbacv1.ServiceAccountKind && s.Namespace == "":
			holders[i] = ServiceAccount(o.Namespace, s.Name)
		case s.Kind == rbacv1.ServiceAccountKind:
			holders[i] = ServiceAccount(s.Namespace, s.Name)
		}
	}
	return holders
}

// Replace gives a set of objects with some taken out and others put in, each in place of one of the same name.
func Replace(base, out, in []Object) []Object {
	gone := map[Name]bool{}
	for _, o := range slices.Concat(out, in) {
		gone[o.Name] = true
	}
	return append(slices.DeleteFunc(slices.Clone(base), func(o Object) bool { return gone[o.Name] }), in...)
}

// GroupsOf gives the groups that Kubernetes puts a service account in, and for any other user the one that is certain.
func GroupsOf(subject string) []string {
	if namespace, _, ok := SplitServiceAccount(subject); ok {
		return []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace}
	} else if subject == "system:anonymous" {
		return []string{"system:unauthenticated"}
	}
	return []string{"system:authenticated"}
}
