package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// opaqueGroup holds the one rule that stands for all of a built-in role's.
const opaqueGroup = "built-in.rehearse.test"

func permission(c Call) Permission {
	if c.Group == opaqueGroup {
		return Permission{Call: Call{Subject: c.Subject, Namespace: c.Namespace}, Of: c.Name}
	}
	return Permission{Call: c}
}

func opaque(name, of Name, labels map[string]string) Object {
	hold := Call{Verb: "hold", Group: opaqueGroup, Resource: "roles", Name: of.String()}
	return Object{Name: name, Labels: labels, Rules: []rbacv1.PolicyRule{hold.Rule()}}
}

// BuiltIn gives stand-ins for the roles of Kubernetes' own that the objects may bind or add to, for use with no cluster.
func BuiltIn(objects []Object) []Object {
	all := []string{"*"}
	roles := []Object{{Name: Name{Kind: ClusterRole, Name: "cluster-admin"}, Rules: []rbacv1.PolicyRule{
		{APIGroups: all, Resources: all, Verbs: all}, {NonResourceURLs: all, Verbs: all},
	}}}
	into := func(role string) map[string]string {
		return map[string]string{"rbac.authorization.k8s.io/aggregate-to-" + role: "true"}
	}
	for role, above := range map[string]string{"view": "edit", "edit": "admin", "admin": ""} {
		name := Name{Kind: ClusterRole, Name: role}
		roles = append(roles,
			Object{
				Name: name, Labels: into(above),
				Aggregation: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: into(role)}}},
			},
			opaque(Name{Kind: ClusterRole, Name: "system:aggregate-to-" + role}, name, into(role)))
	}
	ours := map[Name]bool{}
	for _, o := range objects {
		ours[o.Name] = true
	}
	for _, o := range objects {
		role := o.Role()
		isBuiltIn := strings.HasPrefix(role.Name, "system:") || role == Name{Role, "kube-system", "extension-apiserver-authentication-reader"}
		if isBuiltIn && !ours[role] {
			roles = append(roles, opaque(role, role, nil))
		}
	}
	return roles
}
