apiVersion: rehearse/v1
kind: Scenario
name: kubespray-b8541962f3-stand-in
description: >-
  Cilium goes from 1.15.9 to 1.16.4 with BGP on, and the operator's role lacks the new BGP resources. The roles are
  Kubespray's own templates. The widget stands in for Cilium's agent and operator, and no Cilium runs.
source: https://github.com/kubernetes-sigs/kubespray/commit/b8541962f3
vars:
  upstream: ../../../../shared/upstream
  cilium_clusterrole_rules_operator_extra_vars: []
settle: 5s
stack:
  kubernetes: {version: 1.31, workers: 0}
  stand-in-cilium:
    vars: {cilium_version: v1.15.9}
    manifests:
      - ${upstream}/kubespray/before-b8541962f3/cilium-cr.yml.j2
      - ${upstream}/kubespray/before-b8541962f3/cilium-operator-cr.yml.j2
      - ../../../fixtures/manifests/stand-in/cilium.yaml.j2
steps:
  - name: upgrade the stand-in for Cilium 1.15.9 → 1.16.4
    upgrade:
      stand-in-cilium:
        vars: {cilium_version: v1.16.4}
expect:
  - {kind: denial, subject: "*:cilium-operator", verb: list, resource: ciliumbgpclusterconfigs}
  - {kind: denial, subject: "*:cilium-operator", verb: list, resource: ciliumbgpnodeconfigoverrides}
