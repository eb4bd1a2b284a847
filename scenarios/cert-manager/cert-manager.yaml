apiVersion: rehearse/v1
kind: Scenario
name: cert-manager
description: A clean upgrade of cert-manager.
vars: {kubernetes: 1.34, from: 1.20.2, to: 1.21.1}
timeout: 10m
stack:
  kubernetes: ${kubernetes}
  cert-manager: ${from}
steps:
  - upgrade:
      cert-manager: ${to}
