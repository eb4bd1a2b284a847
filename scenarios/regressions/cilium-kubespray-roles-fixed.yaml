apiVersion: rehearse/v1
kind: Scenario
name: cilium-kubespray-roles-fixed
description: The same upgrade, with the templates as that commit mended them.
source: https://github.com/kubernetes-sigs/kubespray/commit/b8541962f3
vars:
  templates: https://raw.githubusercontent.com/kubernetes-sigs/kubespray/b8541962f3/roles/network_plugin/cilium/templates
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
