apiVersion: rehearse/v1
kind: Scenario
name: revoked
description: >-
  The upgrade takes a permission from a pod that it does not replace. No call is denied until the drain restarts it.
stack:
  kubernetes: {version: 1.31, workers: 0}
  widget:
    helm:
      chart: ../../../fixtures/charts/widget
      values:
        args: [--need=v1/configmaps]
        rules: [{apiGroups: [""], resources: [configmaps], verbs: [list, watch]}]
steps:
  - upgrade:
      widget:
        helm:
          values: {args: [--need=v1/configmaps]}
expect:
  - {kind: revoked, subject: "*:widget", resource: configmaps}
