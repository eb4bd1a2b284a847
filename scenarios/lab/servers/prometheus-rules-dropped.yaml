apiVersion: rehearse/v1
kind: Scenario
name: prometheus-rules-dropped
description: >-
  Real Prometheus loses a rule in each step. Without nodes/metrics it scrapes no kubelet, and without pods it
  discovers no Service.
timeout: 3m
stack:
  kubernetes: 1.31
  prometheus: {helm: {chart: ../../../fixtures/servers/prometheus, namespace: monitoring}}
steps:
  - upgrade: {prometheus: {helm: {values: {tag: 2.34.0, resources: [nodes, services, endpoints, pods]}}}}
  - upgrade: {prometheus: {helm: {values: {tag: 2.34.0, resources: [nodes, nodes/metrics, services, endpoints]}}}}
    drain: never
expect:
  - {kind: denial, resource: nodes, subresource: metrics, step: 1}
  - {kind: revoked, resource: pods, step: 2}
