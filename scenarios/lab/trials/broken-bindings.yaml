apiVersion: rehearse/v1
kind: Scenario
name: broken-bindings
description: Three denials that want three kinds of fix. A binding's subject is stale, a role is missing, and a call names one object.
settle: 3s
stack:
  kubernetes: {version: 1.31, workers: 0}
steps:
  - upgrade:
      stale:
        helm:
          chart: ../../../fixtures/charts/widget
          values:
            args: [--need=v1/nodes]
            rules: [{apiGroups: [""], resources: [nodes], verbs: [list, watch]}]
        patches:
          - {kind: ClusterRoleBinding, json: [{op: replace, path: /subjects/0/namespace, value: elsewhere}]}
      roleless:
        helm: {chart: ../../../fixtures/charts/widget, values: {args: [--poll=v1/nodes]}}
        patches: [{kind: ClusterRole, remove: true}]
      writer:
        helm:
          chart: ../../../fixtures/charts/widget
          values:
            args: ['--apply=v1/configmaps@default={"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "state"}}']
expect:
  - {kind: denial, subject: "*:stale", resource: nodes}
  - {kind: denial, subject: "*:roleless", resource: nodes}
  - {kind: denial, subject: "*:writer", verb: patch, name: state}
