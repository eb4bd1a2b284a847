apiVersion: rehearse/v1
kind: Scenario
name: pinned-volumes
description: >-
  Three replicas with claims and a budget, on two nodes. kind's storage keeps each volume on one node, which must not
  stop the node roll. The result says that no pod was seen to move.
stack:
  kubernetes: 1.30
  store:
    manifests: [../../../fixtures/upgrades/pinned-volumes/store.yaml]
steps:
  - upgrade: {kubernetes: 1.31}
