apiVersion: rehearse/v1
kind: Scenario
name: ok-guard-budget
description: >-
  The new manager holds a budget that allows nothing, and lifts it within 5 s of a cordon, so a drain succeeds.
  The actor stands in for the programs of the report.
source: https://github.com/longhorn/longhorn-manager/pull/707
settle: 5s
timeout: 90s
stack:
  kubernetes: {version: 1.30, workers: 0}
  volumes:
    namespace: volumes
    manifests: [../../../fixtures/upgrades/ok-guard-budget/v1.yaml]
steps:
  - upgrade:
      volumes:
        manifests: [../../../fixtures/upgrades/ok-guard-budget/v2.yaml]
