apiVersion: rehearse/v1
kind: Scenario
name: calico-blocks-node-roll-fixed
description: The same upgrade, with a role that lets the API server read the policy's parameters.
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
          - ../../fixtures/manifests/calico-reads-configmaps.yaml
      calico: 3.31.2
