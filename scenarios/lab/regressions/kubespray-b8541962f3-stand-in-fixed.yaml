apiVersion: rehearse/v1
kind: Scenario
name: kubespray-b8541962f3-stand-in-fixed
description: >-
  The same, with the templates as that commit mended them. The widget stands in for Cilium's agent and operator,
  and no Cilium runs.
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
      - ${upstream}/kubespray/b8541962f3/cilium-cr.yml.j2
      - ${upstream}/kubespray/b8541962f3/cilium-operator-cr.yml.j2
      - ../../../fixtures/manifests/stand-in/cilium.yaml.j2
steps:
  - name: upgrade the stand-in for Cilium 1.15.9 → 1.16.4
    upgrade:
      stand-in-cilium:
        vars: {cilium_version: v1.16.4}
