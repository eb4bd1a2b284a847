apiVersion: rehearse/v1
kind: Scenario
name: sylva-6560-binding-fixed
description: Constructed. The same move of the stand-in for calico-apiserver, with the binding's subject moved too.
source: https://gitlab.com/sylva-projects/sylva-core/-/merge_requests/6560
stack:
  kubernetes: 1.30
  policy: {manifests: [../../../fixtures/manifests/stand-in/configmap-policy.yaml]}
  stand-in-apiserver:
    namespace: calico-apiserver
    manifests:
      - ../../../fixtures/manifests/stand-in/calico-apiserver
      - ../../../fixtures/manifests/stand-in/read-configmaps.yaml
    patches:
      - kind: ClusterRoleBinding
        name: stand-in-configmaps
        json: [{op: replace, path: /subjects/0/namespace, value: calico-apiserver}]
steps:
  - upgrade:
      kubernetes: 1.31
      stand-in-apiserver:
        namespace: calico-system
        images: {rehearse.test/stand-in-apiserver: "rehearse.test/stand-in-apiserver:v0.30"}
        manifests:
          - ../../../fixtures/manifests/stand-in/calico-system
          - ../../../fixtures/manifests/stand-in/read-policies.yaml
          - ../../../fixtures/manifests/stand-in/read-configmaps.yaml
        patches: null
