package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

// The commit also lists ciliumloadbalancerippools a second time, which grants nothing new.
func TestDiffOfKubespraysCommit(t *testing.T) {
	roles := outside.Path(t, "upstream/kubespray")
	code, stdout, _ := rehearse(t, "rbac", "diff", roles+"/before-b8541962f3", roles+"/b8541962f3",
		"--set", "cilium_version=v1.16.4", "--set", "cilium_clusterrole_rules_operator_extra_vars=[]")
	assert.Zero(t, code)
	assert.Equal(t, `gained:
  holders of ClusterRole cilium, cluster-wide
    + {apiGroups: [cilium.io], resources: [ciliumbgpclusterconfigs], verbs: ["*"]}   DANGEROUS: a wildcard
  holders of ClusterRole cilium-operator, cluster-wide
    + {apiGroups: [cilium.io], resources: [ciliumbgpclusterconfigs, ciliumbgpclusterconfigs/status, ciliumbgpnodeconfigoverrides], verbs: ["*"]}   DANGEROUS: a wildcard
`, stdout)
}

func TestDiffOfCiliumsCharts(t *testing.T) {
	mirror := "--mirror=" + outside.Path(t, "upstream/mirror")
	code, stdout, _ := rehearse(t, "rbac", "diff", "cilium@1.18.12", "cilium@1.19.3", mirror)
	assert.Equal(t, 1, code)
	_, lost, _ := strings.Cut(stdout, "lost:\n")
	assert.Equal(t, `  kube-system/cilium, cluster-wide
    - {apiGroups: [cilium.io], resources: [ciliumbgppeeringpolicies], verbs: [list, watch]}
  kube-system/cilium-operator, cluster-wide
    - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: ["ciliumbgppeeringpolicies.cilium.io"], verbs: [update]}
    - {apiGroups: [cilium.io], resources: [ciliumbgppeeringpolicies], verbs: [get, list, watch]}
`, lost)

	_, asCharts, _ := rehearse(t, "rbac", "diff", "cilium@1.18.12", "cilium@1.19.3", mirror, "--repo", "https://helm.cilium.io", "-n", "kube-system")
	assert.Equal(t, stdout, asCharts)
}

const shopRBAC = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: shop}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: app}, rules: [{apiGroups: [""], resources: [pods, nodes], verbs: [list]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: app}
roleRef: {kind: ClusterRole, name: app}
subjects: [{kind: ServiceAccount, namespace: shop, name: app}]
`

func TestDiff(t *testing.T) {
	saved := t.TempDir()
	require.NoError(t, outdir.WriteJSON(filepath.Join(saved, "shop", evidence.AccessFile), evidence.Access{
		APIVersion: scenario.APIVersion, Policy: rbac.BuiltIn(nil), Uses: []evidence.Use{{Call: rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: "list", Resource: "pods", Namespace: "shop"}}},
	}))
	for _, c := range []struct {
		old, changed, want string
		code               int
	}{
		{"[pods, nodes]", "[nodes, pods]", "no effective permission changes", 0},
		{"[pods, nodes]", "[pods]", "NEW refuses none of the saved run's 1 calls", 1},
		{"[pods, nodes]", "[nodes]", "shop/app could not list pods in shop", 1},
		{"name: app, namespace: shop", "name: app, namespace: mall", "names ServiceAccount shop/app, which does not exist", 1},
		{"ClusterRole, name: app", "ClusterRole, name: ap", "names ClusterRole ap, which does not exist", 1},
		{"ClusterRole, name: app", "ClusterRole, name: cluster-admin", "DANGEROUS: a wildcard", 0},
	} {
		code, stdout, stderr := rehearse(t, "rbac", "diff", fileOf(t, shopRBAC), fileOf(t, strings.Replace(shopRBAC, c.old, c.changed, 1)), "--run", saved)
		assert.Equal(t, c.code, code, stderr)
		assert.Contains(t, stdout, c.want)
	}
}

func TestRBACDiffCountsHooks(t *testing.T) {
	charts := own.Case("hook-rbac")
	code, stdout, stderr := rehearse(t, "rbac", "diff", charts+"/old", charts+"/new")
	assert.Zero(t, code, stderr)
	assert.Equal(t, `gained:
  default/app, cluster-wide
    + {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}   widened   DANGEROUS: a wildcard
      already had {apiGroups: [""], resources: [configmaps], verbs: [get]}
`, stdout)
}

func TestRBACDiffSaysWhatANarrowedRuleKeeps(t *testing.T) {
	roles := own.Case("narrowed")
	code, stdout, stderr := rehearse(t, "rbac", "diff", roles+"/old.yaml", roles+"/new.yaml")
	assert.Equal(t, 1, code, stderr)
	assert.Equal(t, `lost:
  holders of Role default/r, in default
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update]}   only narrowed
      still has {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: ["mine"], verbs: [get, update]}
`, stdout)

	inOneNamespace := strings.Replace(shopRBAC, "ClusterRoleBinding", "RoleBinding", 1)
	_, stdout, _ = rehearse(t, "rbac", "diff", fileOf(t, shopRBAC), fileOf(t, inOneNamespace), "-n", "shop")
	assert.Contains(t, stdout, `still has {apiGroups: [""], resources: [nodes, pods], verbs: [list]} in shop`)
}
