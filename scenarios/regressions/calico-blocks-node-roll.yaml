apiVersion: rehearse/v1
kind: Scenario
name: calico-blocks-node-roll
description: >-
  Calico's API server may not list ConfigMaps, stays unready, and its budget blocks the node roll. The report blames a
  stale binding, which cannot explain it; an admission policy that takes a ConfigMap does. That Sylva has such a
  policy is an inference.
source: https://gitlab.com/sylva-projects/sylva-core/-/merge_requests/6560
timeout: 10m
stack:
  kubernetes: 1.32
  calico: 3.30.3
steps:
  - upgrade:
      kubernetes: 1.33
      policy:
        manifests:
          - ../../fixtures/manifests/stand-in/configmap-policy.yaml
      calico: 3.31.2
expect:
  - {kind: denial, subject: "*:calico-apiserver", verb: list, resource: configmaps}
