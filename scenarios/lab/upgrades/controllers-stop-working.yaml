apiVersion: rehearse/v1
kind: Scenario
name: controllers-stop-working
description: >-
  Controllers that stop doing their work with no pod unready, beside one that only restarts. Each case has a namespace
  of its own. The actor stands in for the programs of the reports.
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  courier:
    namespace: courier
    manifests: [../../../fixtures/upgrades/cr-not-ready/v1.yaml]
  courier-mine:
    namespace: courier
    manifests: [../../../fixtures/upgrades/cr-not-ready/mine.yaml]
  stock:
    namespace: stock
    manifests: [../../../fixtures/upgrades/cr-finalizer/v1.yaml]
  stock-mine:
    namespace: stock
    manifests: [../../../fixtures/upgrades/cr-finalizer/mine.yaml]
  pool:
    namespace: pool
    manifests: [../../../fixtures/upgrades/hot-loop/v1.yaml]
  pool-mine:
    namespace: pool
    manifests: [../../../fixtures/upgrades/hot-loop/mine.yaml]
  watch:
    namespace: watch
    manifests: [../../../fixtures/upgrades/no-pods/v1.yaml]
  tree:
    namespace: tree
    manifests: [../../../fixtures/upgrades/ok-restart-once/v1.yaml]
steps:
  - upgrade:
      # cr-not-ready: The new controller turns the user's existing objects from Ready=True to Ready=False.
      # https://github.com/fluxcd/flux2/issues/4524
      courier:
        manifests: [../../../fixtures/upgrades/cr-not-ready/v2.yaml]
      # cr-finalizer: The new controller no longer removes the finalizer that the old one set, so old objects can never
      # be deleted.
      # https://github.com/rancher/elemental-operator/issues/391
      stock:
        manifests: [../../../fixtures/upgrades/cr-finalizer/v2.yaml]
      # hot-loop: The new controller rewrites its object without end, about ten times a second.
      # https://github.com/rook/rook/issues/5173
      pool:
        manifests: [../../../fixtures/upgrades/hot-loop/v2.yaml]
      # no-pods: The new node selector matches no node, so the agent runs nowhere.
      watch:
        manifests: [../../../fixtures/upgrades/no-pods/v2.yaml]
      # ok-restart-once: The new version exits 0 once, on purpose, after it first writes its certificate.
      # https://github.com/kubernetes-retired/multi-tenancy/pull/836
      tree:
        manifests: [../../../fixtures/upgrades/ok-restart-once/v2.yaml]
expect:
  - {kind: unhealthy, cause: condition, namespace: courier}
  - {kind: unhealthy, cause: stuck-deleting, namespace: stock, message: "*example.test/cleanup*"}
  - {kind: hot-loop, status: warning, namespace: pool}
  - {kind: unhealthy, cause: no-pods, object: DaemonSet watch/agent}
  - {kind: unhealthy, status: warning, object: Deployment tree/manager}
