apiVersion: rehearse/v1
kind: Scenario
name: postgres-two-writers
description: >-
  A Deployment's default strategy starts the new PostgreSQL on the data folder while the old one still runs.
timeout: 2m
stack:
  kubernetes: 1.31
  db: {manifests: ../../../fixtures/servers/postgres-deployment.yaml, namespace: shop}
steps:
  - upgrade: {db: {images: {example.test/real/postgresql: "example.test/real/postgresql:16.14"}}}
expect:
  - {kind: lost, cause: two-writers, object: PersistentVolumeClaim shop/db}
