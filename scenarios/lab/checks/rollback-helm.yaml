apiVersion: rehearse/v1
kind: Scenario
name: rollback-helm
description: >-
  Helm's rollback, twice. The first is clean, and leaves the CRD at version 2, so that a Gadget keeps its color.
  The second runs the old revision's hook, which is denied.
settle: 5s
stack:
  kubernetes: {version: 1.31, workers: 0}
  gadgets: {helm: ../../../fixtures/charts/gadgets-1}
  widget: {helm: {chart: ../../../fixtures/charts/widget, namespace: widget}}
  hooked:
    helm:
      chart: ../../../fixtures/charts/widget
      namespace: hooked
      values: {hookArgs: [--once, --need=rehearse.test/v1/gadgets]}
steps:
  - upgrade:
      gadgets: {helm: ../../../fixtures/charts/gadgets-2}
      widget: {helm: {values: {tag: "2"}}}
      hooked: {helm: {values: {tag: "2"}}}
  - apply: [../../../fixtures/manifests/red-gadget.yaml]
  - rollback: [widget, gadgets]
  - wait: [{kind: Gadget, name: red, jsonPath: "{.color}", value: red}]
  - rollback: [hooked]
expect:
  - {kind: denial, step: 5, resource: gadgets}
  - {kind: upgrade-failed, step: 5, name: hooked}
