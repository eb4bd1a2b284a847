apiVersion: rehearse/v1
kind: Scenario
name: conversion-webhook
description: >-
  The new CRD converts through a Service that does not exist, so stored objects cannot be read. That stalls the
  cluster's garbage collector too, so it runs alone. The actor stands in for the program of the report.
source: https://github.com/projectsveltos/addon-controller/issues/1054
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  ledger:
    namespace: ledger
    manifests: [../../../fixtures/upgrades/conversion-webhook/v1.yaml]
  ledger-mine:
    namespace: ledger
    manifests: [../../../fixtures/upgrades/conversion-webhook/mine.yaml]
steps:
  - upgrade:
      ledger:
        manifests: [../../../fixtures/upgrades/conversion-webhook/v2.yaml]
expect:
  - {kind: unreachable, cause: webhook, message: "*conversion webhook of items.ledger.example.test*"}
  - {kind: api-error, cause: unreadable, message: "*ledger.example.test*"}
  - {kind: api-error, cause: server-error, subject: "*:ledger:app"}
