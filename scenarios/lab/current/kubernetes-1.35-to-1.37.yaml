apiVersion: rehearse/v1
kind: Scenario
name: kubernetes-1.35-to-1.37
description: Two healthy upgrades in place, under a leader-elected controller with a budget.
stack:
  kubernetes: 1.35
  widget:
    helm:
      chart: ../../../fixtures/charts/widget
      namespace: widget
      values:
        replicas: 2
        budgets: [{maxUnavailable: 1}]
        args: [--need=v1/configmaps, --lease=widget/widget]
        rules:
          - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
          - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
steps:
  - upgrade: {kubernetes: 1.36}
  - upgrade: {kubernetes: 1.37}
availability:
  - {service: kube-system/kube-dns}
