apiVersion: rehearse/v1
kind: Scenario
name: ok-job-retry
description: >-
  The Job's first pod fails, and its retry completes.
  The actor stands in for the programs of the report.
source: https://github.com/kubestellar/kubestellar/issues/3711
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  setup:
    namespace: setup
    manifests: [../../../fixtures/upgrades/ok-job-retry/v1.yaml]
steps:
  - upgrade:
      setup:
        manifests: [../../../fixtures/upgrades/ok-job-retry/v2.yaml]
