apiVersion: rehearse/v1
kind: Scenario
name: pod-finalizer
description: >-
  The new version no longer removes the finalizer that the old one put on pods, so a drain hangs. The actor stands in
  for the program of the report.
source: https://github.com/enix/kube-image-keeper/issues/183
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  mirror:
    namespace: mirror
    manifests: [../../../fixtures/upgrades/pod-finalizer/v1.yaml]
  mirror-mine:
    namespace: mirror
    manifests: [../../../fixtures/upgrades/pod-finalizer/mine.yaml]
steps:
  - timeout: 60s
    upgrade:
      mirror:
        manifests: [../../../fixtures/upgrades/pod-finalizer/v2.yaml]
expect:
  - {kind: undrainable, cause: will-not-terminate}
  - {kind: unhealthy, cause: stuck-deleting, message: "*example.test/cleanup*"}
