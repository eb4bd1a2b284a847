apiVersion: rehearse/v1
kind: Scenario
name: hidden-denials
description: The new widget needs three resources, and asks for each only once it has the one before.
settle: 3s
stack:
  kubernetes: {version: 1.31, workers: 0}
  widget: {helm: ../../../fixtures/charts/widget}
steps:
  - upgrade:
      widget:
        helm:
          values: {tag: "2", args: [--need=v1/configmaps@default, --need=v1/nodes, --need=apps/v1/deployments@kube-system]}
expect:
  - {kind: denial, verb: list, resource: configmaps}
