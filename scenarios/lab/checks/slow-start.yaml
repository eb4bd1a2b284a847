apiVersion: rehearse/v1
kind: Scenario
name: slow-start
description: A pod of the starting stack exits 1 once, and then needs 70 s to turn Ready. It is slow, not stuck.
settle: 3s
stack:
  kubernetes: {version: 1.31, workers: 0}
  slow: {manifests: [../../../fixtures/manifests/slow-start.yaml]}
steps:
  - upgrade:
      slow:
        patches:
          - {kind: Deployment, json: [{op: replace, path: /spec/template/spec/containers/0/args, value: [-first-exit=1]}]}
