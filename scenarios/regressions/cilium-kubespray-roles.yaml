apiVersion: rehearse/v1
kind: Scenario
name: cilium-kubespray-roles
description: Kubespray's version-gated ClusterRoles lack the BGP resources that Cilium 1.16 reads.
source: https://github.com/kubernetes-sigs/kubespray/commit/b8541962f3
vars:
  # The commit before that one.
  templates: https://raw.githubusercontent.com/kubernetes-sigs/kubespray/e330ffa4ada1ba2dd54ae3486a544f0403aab074/roles/network_plugin/cilium/templates
  cilium_clusterrole_rules_operator_extra_vars: []
timeout: 10m
stack:
  kubernetes: 1.30
  cilium:
    version: 1.15.9
    with:
      values:
        bgpControlPlane: {enabled: true}
        # By default the chart's init container lists CiliumNodeConfigs, which Kubespray's role does not allow.
        daemon: {configSources: "config-map:cilium-config"}
      overlay: ["${templates}/cilium/cr.yml.j2", "${templates}/cilium-operator/cr.yml.j2"]
      vars: {cilium_version: v1.15.9}
steps:
  - upgrade:
      cilium:
        version: 1.16.4
        with:
          vars: {cilium_version: v1.16.4}
expect:
  - {kind: denial, subject: "*:cilium-operator", resource: "ciliumbgp*"}
