apiVersion: rehearse/v1
kind: Scenario
name: quiet-denials
description: >-
  Missing permissions that are easy to overlook. Each case has a namespace of its own. The actor stands in for the
  programs of the reports.
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  sweeper:
    namespace: sweeper
    manifests: [../../../fixtures/upgrades/cronjob-rbac/v1.yaml]
  meter:
    namespace: meter
    manifests: [../../../fixtures/upgrades/kubelet-403/v1.yaml]
  pager:
    namespace: pager
    manifests: [../../../fixtures/upgrades/self-review/v1.yaml]
  pager-mine:
    namespace: pager
    manifests: [../../../fixtures/upgrades/self-review/mine.yaml]
  mesh:
    namespace: mesh
    manifests: [../../../fixtures/upgrades/token-name/v1.yaml]
steps:
  - timeout: 60s
    upgrade:
      # cronjob-rbac: The new CronJob deletes what its role may only list, so its next run is denied.
      # https://github.com/kyverno/kyverno/pull/7375
      sweeper:
        manifests: [../../../fixtures/upgrades/cronjob-rbac/v2.yaml]
      # kubelet-403: The new scraper uses another kubelet path, and logs only a bare 403.
      # https://github.com/zalando-incubator/kubernetes-on-aws/pull/5841
      meter:
        manifests: [../../../fixtures/upgrades/kubelet-403/v2.yaml]
      # self-review: The new version asks whether it may update items/status, is told no, and switches its controller
      # off.
      # https://github.com/libopenstorage/operator/pull/1642
      pager:
        manifests: [../../../fixtures/upgrades/self-review/v2.yaml]
      # token-name: The new init container asks for a token of an account that resourceNames does not list.
      # https://github.com/k0sproject/k0s/issues/4066
      mesh:
        manifests: [../../../fixtures/upgrades/token-name/v2.yaml]
expect:
  - {kind: denial, subject: "*:sweeper:app", verb: deletecollection, resource: configmaps}
  - {kind: denial, cause: delegated, subject: "*:meter:app", verb: get, resource: nodes, subresource: metrics}
  - {kind: denial, cause: self-review, subject: "*:pager:app", verb: update, resource: items, subresource: status}
  - {kind: abandoned, message: "*items.pager.example.test*"}
  - {kind: denial, subject: "*:mesh:app", verb: create, resource: serviceaccounts, subresource: token, name: plugin}
