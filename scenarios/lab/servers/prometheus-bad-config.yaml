apiVersion: rehearse/v1
kind: Scenario
name: prometheus-bad-config
description: >-
  Real Prometheus gets a configuration that does not parse. Its sidecar cannot reload it, and the next pod crashes.
timeout: 75s
stack:
  kubernetes: 1.31
  prometheus: {helm: {chart: ../../../fixtures/servers/prometheus, namespace: monitoring, values: {tag: 2.34.0}}}
steps:
  - upgrade: {prometheus: {helm: {values: {tag: 2.34.0, extraConfig: "- {job_name: self, static_config: [{targets: ['127.0.0.1:9090']}]}"}}}}
expect:
  - {kind: unhealthy, cause: crashing, object: Deployment monitoring/prometheus}
