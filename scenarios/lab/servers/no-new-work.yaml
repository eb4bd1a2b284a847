apiVersion: rehearse/v1
kind: Scenario
name: no-new-work
description: >-
  One controller keeps its old objects Ready and ignores new ones, beside one that does not change and two charts with
  tests. The actor and shell scripts stand in for the programs.
settle: 5s
drain: never
stack:
  kubernetes: {version: 1.31, workers: 0}
  ticket: {namespace: ticket, manifests: [../../../fixtures/upgrades/class-required/v1.yaml]}
  ticket-mine: {namespace: ticket, manifests: [../../../fixtures/upgrades/class-required/mine.yaml]}
  courier: {namespace: courier, manifests: [../../../fixtures/upgrades/cr-not-ready/v1.yaml]}
  courier-mine: {namespace: courier, manifests: [../../../fixtures/upgrades/cr-not-ready/mine.yaml]}
steps:
  - upgrade:
      # The new controller takes only the objects of its class.
      ticket: {manifests: [../../../fixtures/upgrades/class-required/v2.yaml]}
expect:
  - {kind: unhealthy, cause: no-new-work, namespace: ticket}
