package evidence

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// The files that hold a Run and its Access.
const (
	File       = "evidence.json"
	AccessFile = "access.json"
)

// Access is the cluster's RBAC at a run's last observation, and the calls that it allowed.
type Access struct {
	APIVersion string        `json:"apiVersion"`
	Policy     []rbac.Object `json:"policy"`
	Uses       []Use         `json:"uses"`
}

// Use is a call that was allowed, with the caller's groups.
type Use struct {
	rbac.Call
	Groups []string `json:"groups"`
}

// Policies gives the cluster's policy with one set of objects, and with another in its place.
// With no Access, stand-ins for Kubernetes' own roles are all of the cluster that is known.
func (a *Access) Policies(before, after []rbac.Object) (_, _ *rbac.Policy) {
	rest := rbac.BuiltIn(slices.Concat(before, after))
	if a != nil {
		rest = rbac.Replace(a.Policy, slices.Concat(before, after), nil)
		// A side may have its own version of one of Kubernetes' roles, which the other leaves as the cluster has it.
		isAdded := func(o rbac.Object) bool { return o.Labels["kubernetes.io/bootstrapping"] == "" }
		rest = append(rest, slices.DeleteFunc(slices.Clone(a.Policy), isAdded)...)
	}
	return rbac.NewPolicy(slices.Concat(rest, before)), rbac.NewPolicy(slices.Concat(rest, after))
}

// Needing gives the recorded calls that one policy allows and the other does not.
func (a *Access) Needing(with, without *rbac.Policy) []Use {
	return slices.DeleteFunc(slices.Clone(a.Uses), func(u Use) bool { return !with.Allows(u.Call, u.Groups) || without.Allows(u.Call, u.Groups) })
}
