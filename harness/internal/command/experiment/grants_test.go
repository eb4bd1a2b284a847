package experiment

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func someGrants() *grants {
	return &grants{calls: map[rbac.Call]int{}, certain: map[rbac.Call]bool{}, corrected: map[rbac.Name]rbac.Object{}, cluster: 1}
}

func (g *grants) deny(verb, resource, namespace, name string) {
	g.add(rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: verb, Resource: resource, Namespace: namespace, Name: name}, rbac.Authorizer, "")
}

func (g *grants) rules() (rules []string) {
	for _, o := range g.objects() {
		for _, rule := range o.Rules {
			rules = append(rules, o.Kind+" "+o.Namespace+rbac.FormatRule(rule))
		}
	}
	return rules
}

func TestTheGrantIsTheSmallest(t *testing.T) {
	g := someGrants()
	g.deny("get", "configmaps", "shop", "state")
	g.deny("create", "configmaps", "shop", "state")
	g.deny("list", "pods", "shop", "")
	g.deny("list", "pods", "", "")
	assert.ElementsMatch(t, []string{
		`ClusterRole {apiGroups: [""], resources: [pods], verbs: [list]}`,
		`Role shop{apiGroups: [""], resources: [configmaps], verbs: [create]}`,
		`Role shop{apiGroups: [""], resources: [configmaps], resourceNames: ["state"], verbs: [get]}`,
	}, g.rules())
}

func TestGeneratedNamesAreDropped(t *testing.T) {
	want := []string{`Role shop{apiGroups: [""], resources: [configmaps], verbs: [get]}`}
	endless := someGrants()
	for i := range mostNames + 1 {
		endless.deny("get", "configmaps", "shop", fmt.Sprint("lock-", i))
	}
	assert.Equal(t, want, endless.rules())

	renamed := someGrants()
	renamed.deny("get", "configmaps", "shop", "lock-x")
	renamed.cluster++
	renamed.deny("get", "configmaps", "shop", "lock-y")
	assert.Equal(t, want, renamed.rules())
}

func TestDangerousGrantsNeedTheFlag(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		for _, call := range [][2]string{{"get", "secrets"}, {"impersonate", "users"}, {"bind", "roles"}, {"escalate", "roles"}, {"*", "pods"}} {
			g := someGrants()
			g.allowDangerous = allowed
			g.deny(call[0], call[1], "shop", "")
			assert.Equal(t, allowed, g.rules() != nil, call)
			assert.Equal(t, !allowed, g.withheld != nil, call)
		}
	}
}

func TestAnEscalationGetsWhatItLacksAndNotEscalate(t *testing.T) {
	g := someGrants()
	g.add(rbac.Call{Subject: "bot", Verb: "create", Resource: "roles", Namespace: "shop"}, rbac.Escalation,
		"is attempting to grant RBAC permissions not currently held:\n"+`{APIGroups:[""], Resources:["pods"], Verbs:["get" "list"]}`)
	assert.Equal(t, []string{`Role shop{apiGroups: [""], resources: [pods], verbs: [get, list]}`}, g.rules())
}
