package rbac

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
)

// granting gives shop/app a role and a binding for each call.
func granting(calls ...Call) (objects []Object) {
	for i, call := range calls {
		name, kind := fmt.Sprint("role-", i), ClusterRoleBinding
		if call.Namespace != "" {
			kind = RoleBinding
		}
		objects = append(objects,
			Object{Name: Name{Kind: ClusterRole, Name: name}, Rules: []rbacv1.PolicyRule{call.Exactly()}},
			Object{
				Name: Name{kind, call.Namespace, name}, RoleRef: rbacv1.RoleRef{Kind: ClusterRole, Name: name},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "shop", Name: "app"}},
			})
	}
	return objects
}

func TestDiffAgreesWithKubernetesOwnComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func() (calls []Call) {
		for range 5 {
			call := Call{Subject: ServiceAccount("shop", "app"), Verb: pick("get", "list", "*")}
			if random.IntN(5) == 0 {
				call.NonResourceURL = pick("/a", "/a/b", "/a/*", "/a*", "*")
			} else {
				call.Group, call.Resource, call.Subresource = pick("", "apps", "*"), pick("a", "b", "*"), pick("", "", "scale", "*")
				call.Name, call.Namespace = pick("", "", "mine"), pick("", "shop", "mall")
			}
			calls = append(calls, call)
		}
		return calls
	}
	for range 500 {
		had, has := some(), some()
		after := NewPolicy(granting(has...))
		diff := NewDiff(NewPolicy(granting(had...)), after)
		keeps := map[Permission][]Permission{}
		for _, narrowed := range diff.Narrowed {
			keeps[narrowed.Permission] = narrowed.Kept
		}
		for _, call := range had {
			p := Permission{Call: call}
			isLost := slices.Contains(diff.Lost, p)
			require.Equal(t, !after.Allows(call, nil), isLost, "%v under %v", call, has)
			for _, kept := range has {
				excepted := slices.Contains(keeps[p], Permission{Call: kept})
				assert.Equal(t, isLost && p.Covers(kept, nil), excepted, "%v in %v", kept, call)
			}
		}
	}
}

// The time for each role must not grow with their number.
func BenchmarkDiffOfManyRolesOnOneSubject(b *testing.B) {
	for _, roles := range []int{300, 600, 6000} {
		b.Run(fmt.Sprint(roles), func(b *testing.B) {
			var had, has []Call
			for i := range roles {
				had = append(had, Call{Verb: "get", Group: "shop.test", Resource: fmt.Sprint("r", i)})
				has = append(has, Call{Verb: "get", Group: "shop.test", Resource: fmt.Sprint("r", i+roles/2)})
			}
			before, after := granting(had...), granting(has...)
			for b.Loop() {
				diff := NewDiff(NewPolicy(append(BuiltIn(before), before...)), NewPolicy(append(BuiltIn(after), after...)))
				var rules []rbacv1.PolicyRule
				for _, p := range diff.Lost {
					rules = append(rules, p.Exactly())
				}
				require.Len(b, Compact(rules)[0].Resources, roles/2)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*roles), "µs/role")
		})
	}
}
