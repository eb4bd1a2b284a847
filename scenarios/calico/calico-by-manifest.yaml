apiVersion: rehearse/v1
kind: Scenario
name: calico-by-manifest
description: A clean upgrade of calico.yaml, with the standalone API server.
vars: {kubernetes: 1.32, from: 3.29.4, to: 3.30.4}
timeout: 10m
stack:
  kubernetes: ${kubernetes}
  calico:
    version: ${from}
    with: {method: manifest, apiServer: true}
steps:
  - upgrade:
      calico: ${to}
