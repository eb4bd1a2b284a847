apiVersion: rehearse/v1
kind: Scenario
name: flux-source-controller
description: A healthy upgrade of Flux's real source-controller. Its HelmRepository stays Ready.
stack:
  kubernetes: 1.31
  charts: {manifests: [../../../fixtures/servers/chart-repository.yaml]}
  source-controller:
    namespace: flux-system
    manifests: [../../../fixtures/servers/source-controller.yaml]
    images: {example.test/real/source-controller: "example.test/real/source-controller:1.10.2"}
steps:
  - upgrade:
      source-controller:
        images: {example.test/real/source-controller: "example.test/real/source-controller:1.10.3"}
