apiVersion: rehearse/v1
kind: Scenario
name: prometheus-healthy
description: >-
  Real Prometheus goes from 2.14 to 2.34, with its roles and its volume unchanged.
timeout: 3m
stack:
  kubernetes: 1.31
  prometheus: {helm: {chart: ../../../fixtures/servers/prometheus, namespace: monitoring}}
steps:
  - upgrade: {prometheus: {helm: {values: {tag: 2.34.0}}}}
availability:
  - {service: monitoring/prometheus, http: {port: 80, path: /-/ready}}
