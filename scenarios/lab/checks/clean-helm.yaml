apiVersion: rehearse/v1
kind: Scenario
name: clean-helm
description: >-
  A clean Helm upgrade with a hook, a new CRD field, a leader election, a password that is looked up,
  and a budget that each drain spends for a few seconds.
stack:
  kubernetes: 1.31
  gadgets: {helm: ../../../fixtures/charts/gadgets-1}
  widget:
    helm:
      chart: ../../../fixtures/charts/widget
      namespace: widget
      values: &v1
        replicas: 3
        budgets: [{maxUnavailable: 1}]
        args: [--need=rehearse.test/v1/gadgets, --lease=widget/widget, --ready-after=4s]
        rules:
          - {apiGroups: [rehearse.test], resources: [gadgets], verbs: [list, watch]}
          - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  hookless: {helm: {chart: ../../../fixtures/charts/widget, values: {replicas: 0}}}
  login: {helm: {chart: ../../../fixtures/charts/login, values: {revision: 1}}}
steps:
  - upgrade:
      gadgets: {helm: ../../../fixtures/charts/gadgets-2}
      widget:
        helm:
          values:
            <<: *v1
            tag: "2"
            hookArgs: [--once, --need=rehearse.test/v1/gadgets]
      login: {helm: {values: {revision: 2}}}
      # Its hook would fail.
      hookless:
        helm: {values: {replicas: 0, tag: "2", hookArgs: [--no-such-flag]}}
        patches: [{kind: Job, remove: true}]
  - apply: [../../../fixtures/manifests/red-gadget.yaml]
