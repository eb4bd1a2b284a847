apiVersion: rehearse/v1
kind: Scenario
name: postgres-minor
description: >-
  A minor upgrade of real PostgreSQL. Its two clients lose it for some seconds, and recover by themselves.
timeout: 3m
stack:
  kubernetes: 1.31
  db: {helm: {chart: ../../../fixtures/servers/postgres, namespace: shop, values: {tag: "16.13", backup: true}}}
  clients: {manifests: ../../../fixtures/servers/postgres-clients.yaml, namespace: shop}
steps:
  - upgrade: {db: {helm: {values: {tag: "16.14", backup: true}}}}
availability:
  - {service: shop/db, tcp: {port: 5432}}
