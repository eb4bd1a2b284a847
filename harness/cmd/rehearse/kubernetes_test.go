package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryCommandHasTheSameDefaultKubernetes(t *testing.T) {
	const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a},
  rules: [{apiGroups: [""], verbs: [get], resources: ["minor-{{ .Capabilities.KubeVersion.Minor }}"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}, subjects: [{kind: User, name: a}]}`
	for _, c := range []struct{ config, minor, next string }{{"", "36", "37"}, {"kubernetes: 1.30", "30", "31"}} {
		layOut(t, map[string]string{
			"config.yaml": "apiVersion: rehearse/v1\nkind: Config\n" + c.config, "old.yaml": anAccount,
			"new/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "new/templates/role.yaml": role,
		})
		t.Setenv("REHEARSE_CONFIG", "config.yaml")
		assert.Contains(t, exits(t, 0, "diff", "old.yaml", "new"), "minor-"+c.minor)
		assert.Contains(t, exits(t, 0, "rbac", "diff", "old.yaml", "new"), "minor-"+c.minor)
		assert.Contains(t, exits(t, 0, "rbac", "diff", "old.yaml", "new", "--kubernetes=1.33"), "minor-33")
		exits(t, 0, "init", "first")
		assert.Contains(t, read(t, "first/scenario.yaml"), "  kubernetes: 1."+c.minor+"\n")
		assert.Contains(t, read(t, "first/scenario.yaml"), "{kubernetes: 1."+c.next+"}")
	}
	write(t, "config.yaml", "apiVersion: rehearse/v1\nkind: Config\nkubernetes: latest")
	assert.Contains(t, exits(t, 2, "init", "second"), `config.yaml:3: "latest" is not a Kubernetes version`)
}

func TestAnAPIThatIsTooNewNamesTheFlag(t *testing.T) {
	const class = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}"
	layOut(t, map[string]string{"old.yaml": anAccount, "new.yaml": class, "s.yaml": scenarioOf("s", "{manifests: new.yaml}")})
	t.Setenv("REHEARSE_CONFIG", "")
	exits(t, 0, "diff", "old.yaml", "new.yaml")
	assert.Contains(t, exits(t, 1, "diff", "old.yaml", "new.yaml", "--kubernetes=1.31"), "--kubernetes")
	assert.Contains(t, exits(t, 2, "validate", "s.yaml"), "--kubernetes")
}
