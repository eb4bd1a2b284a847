apiVersion: rehearse/v1
kind: Scenario
name: postgres-major
description: >-
  Real PostgreSQL 17 refuses the data folder of 16.
timeout: 75s
stack:
  kubernetes: 1.31
  db: {helm: {chart: ../../../fixtures/servers/postgres, namespace: shop, values: {tag: "16.13"}}}
steps:
  - upgrade: {db: {helm: {values: {tag: "17.10"}}}}
expect:
  - {kind: unhealthy, cause: crashing, object: StatefulSet shop/db}
