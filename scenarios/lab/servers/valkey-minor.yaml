apiVersion: rehearse/v1
kind: Scenario
name: valkey-minor
description: Real Valkey goes from 9.0 to 9.1, and loads the snapshot that the old pod saved.
timeout: 3m
stack:
  kubernetes: 1.31
  cache: {helm: {chart: ../../../fixtures/servers/valkey, namespace: shop}}
steps:
  - upgrade: {cache: {helm: {values: {tag: 9.1.0}}}}
