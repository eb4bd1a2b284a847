apiVersion: rehearse/v1
kind: Scenario
name: sylva-6560-policy
description: >-
  A stand-in for calico-apiserver moves to calico-system, may not list ConfigMaps, and its budget stops the node roll.
  The report blames a binding, which covers one ConfigMap and cannot explain it. An admission policy with a ConfigMap
  parameter does; that Sylva has such a policy is an inference.
source: https://gitlab.com/sylva-projects/sylva-core/-/merge_requests/6560
stack:
  kubernetes: 1.30
  policy: {manifests: [../../../fixtures/manifests/stand-in/configmap-policy.yaml]}
  stand-in-apiserver:
    namespace: calico-apiserver
    manifests:
      - ../../../fixtures/manifests/stand-in/calico-apiserver
steps:
  - upgrade:
      kubernetes: 1.31
      stand-in-apiserver:
        namespace: calico-system
        images: {rehearse.test/stand-in-apiserver: "rehearse.test/stand-in-apiserver:v0.30"}
        manifests:
          - ../../../fixtures/manifests/stand-in/calico-system
          - ../../../fixtures/manifests/stand-in/read-policies.yaml
expect:
  - {kind: denial, subject: "system:serviceaccount:calico-system:*", verb: list, resource: configmaps, namespace: ""}
  - {kind: undrainable, cause: unready-pods}
  - {kind: upgrade-failed, message: "*node roll stopped*"}
