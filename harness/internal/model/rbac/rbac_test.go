package rbac

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

func TestParseUnderAnyQuoting(t *testing.T) {
	const message = `pods "a" is forbidden: User "system:serviceaccount:shop:cart" cannot get resource "pods/log" in API group "" in the namespace "shop"`
	want := []Refusal{{Call{Subject: ServiceAccount("shop", "cart"), Verb: "get", Resource: "pods", Subresource: "log", Namespace: "shop", Name: "a"}, Authorizer}}
	for _, line := range []string{
		message, "err=" + strconv.Quote(message), strconv.Quote(strconv.Quote(message)),
		strings.ReplaceAll(message, `"`, `""`), strings.ReplaceAll(message, `"`, "&quot;"), message + ": timed out",
	} {
		assert.Equal(t, want, ParseRefusals(line), line)
	}
}

func TestParseTheModelLabelledLines(t *testing.T) {
	data, err := os.ReadFile(own.Case("denial-lines.jsonl"))
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var c struct {
			Shape, Line string
			Expect      struct {
				Call
				RBAC bool
				User string
			}
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		got := ParseRefusals(c.Line)
		c.Expect.Subject = c.Expect.User
		if !c.Expect.RBAC || strings.HasPrefix(c.Shape, "opaque") {
			assert.Empty(t, got, c.Shape)
		} else if assert.NotEmpty(t, got, c.Shape) {
			assert.Equal(t, c.Expect.Call, got[0].Call, c.Shape)
		}
	}
}

func TestCompactAllowsExactlyTheSameCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	call := func() Call {
		return Call{Verb: pick("get", "list", "patch"), Group: pick("", "apps"), Resource: pick("a", "b"), Name: pick("", "no", "1")}
	}
	for range 200 {
		var rules, reread []rbacv1.PolicyRule
		for range 8 {
			rules = append(rules, call().Rule())
		}
		for _, rule := range Compact(rules) {
			var parsed rbacv1.PolicyRule
			require.NoError(t, yaml.UnmarshalStrict([]byte(FormatRule(rule)), &parsed))
			reread = append(reread, parsed)
		}
		for range 20 {
			c := call()
			require.Equal(t, Covers(rules, c), Covers(reread, c), "%v under %v", c, rules)
		}
	}
}

func TestMisbound(t *testing.T) {
	call := Call{Subject: ServiceAccount("new", "app"), Verb: "list", Resource: "pods"}
	policy := func(namespace, role string) *Policy {
		return NewPolicy([]Object{
			{Name: Name{Kind: ClusterRole, Name: "reader"}, Rules: []rbacv1.PolicyRule{call.Rule()}}, {Name: Name{Kind: ClusterRole, Name: "other"}},
			{Name: Name{"ServiceAccount", "twin", "app"}},
			{
				Name: Name{Kind: ClusterRoleBinding, Name: "b"}, RoleRef: rbacv1.RoleRef{Kind: ClusterRole, Name: role},
				Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "app"}},
			},
		})
	}
	for _, c := range []struct{ namespace, role, advice string }{
		{"old", "reader", "change that subject's namespace to new"}, {"new", "absent", "ClusterRole absent, which does not exist"},
		{"old", "other", ""}, {"twin", "reader", ""}, {"new", "other", ""},
	} {
		broken, found := policy(c.namespace, c.role).Misbound(call)
		assert.Equal(t, c.advice != "", found, c)
		if found {
			assert.Contains(t, broken.Advice(call.Subject), c.advice)
		}
	}
}
