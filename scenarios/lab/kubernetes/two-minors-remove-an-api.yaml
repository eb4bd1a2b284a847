apiVersion: rehearse/v1
kind: Scenario
name: two-minors-remove-an-api
description: A jump from 1.30 to 1.32, under a controller that still asks for a beta API that 1.32 removes.
stack:
  kubernetes: 1.30
  widget:
    helm:
      chart: ../../../fixtures/charts/widget
      values:
        args: [--need=flowcontrol.apiserver.k8s.io/v1beta3/flowschemas]
        rules: [{apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas], verbs: [list, watch]}]
steps:
  - upgrade: {kubernetes: 1.32}
expect:
  - {kind: deprecated-api, status: warning, step: 0, resource: flowschemas, message: "*1.32 removes"}
  - {kind: removed-api, resource: flowschemas, message: "*1.32 removed"}
