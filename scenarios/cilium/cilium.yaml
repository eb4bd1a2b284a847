apiVersion: rehearse/v1
kind: Scenario
name: cilium
description: A clean upgrade of Cilium, with its preflight check.
vars: {kubernetes: 1.33, from: 1.18.12, to: 1.19.6}
timeout: 10m
stack:
  kubernetes: ${kubernetes}
  cilium:
    version: ${from}
    with: {preflight: true}
steps:
  - upgrade:
      cilium: ${to}
