apiVersion: rehearse/v1
kind: Scenario
name: preexisting-block
description: The starting stack's budget never allows an eviction. An upgrade of the image alone is not to blame for that.
settle: 3s
stack:
  kubernetes: 1.31
  widget:
    helm: {chart: ../../../fixtures/charts/widget, values: {budgets: [{minAvailable: 1}]}}
steps:
  - upgrade:
      widget:
        helm: {values: {tag: "2", budgets: [{minAvailable: 1}]}}
expect:
  - {kind: undrainable, name: widget, cause: never-allows, status: preexisting}
