apiVersion: rehearse/v1
kind: Scenario
name: kubespray-b8541962f3-fixed
description: >-
  The same, with the templates as that commit mended them. Real Cilium 1.18.17 runs under chart 1.18.12, with
  Kubespray's own templates as its roles, and a labelled role for what 1.18 needs beyond them.
source: https://github.com/kubernetes-sigs/kubespray/commit/b8541962f3
vars:
  upstream: ../../../../shared/upstream
  cilium_version: v1.18.17
  cilium_clusterrole_rules_operator_extra_vars: []
stack:
  kubernetes: {version: 1.33, workers: 0}
  cilium:
    version: 1.18.12
    with:
      valuesFiles: [../../../fixtures/values/cilium-lab.yaml]
      images:
        quay.io/cilium/cilium: quay.io/cilium/cilium:v1.18.17
        quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.18.17
      rbac:
        - ${upstream}/kubespray/b8541962f3/cilium-cr.yml.j2
        - ${upstream}/kubespray/b8541962f3/cilium-operator-cr.yml.j2
        - ../../../fixtures/manifests/cilium-rest.yaml
steps:
  - name: turn on the BGP control plane
    upgrade:
      cilium:
        with:
          values: {bgpControlPlane: {enabled: true}}
