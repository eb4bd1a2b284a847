apiVersion: rehearse/v1
kind: Scenario
name: calico-by-helm
description: A clean upgrade of Calico's operator, by Helm.
vars: {kubernetes: 1.33, from: 3.30.3, to: 3.31.2}
timeout: 10m
stack:
  kubernetes: ${kubernetes}
  calico:
    version: ${from}
    with: {method: helm}
steps:
  - upgrade:
      calico: ${to}
