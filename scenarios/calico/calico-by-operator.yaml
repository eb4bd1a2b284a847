apiVersion: rehearse/v1
kind: Scenario
name: calico-by-operator
description: A clean upgrade of Calico's operator, from its manifests.
vars: {kubernetes: 1.33, from: 3.30.3, to: 3.31.2}
timeout: 10m
stack:
  kubernetes: ${kubernetes}
  calico: ${from}
steps:
  - upgrade:
      calico: ${to}
