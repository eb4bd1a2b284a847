apiVersion: rehearse/v1
kind: Scenario
name: cluster-api-1.13-to-1.14
description: >-
  A clean upgrade in clusterctl's manner, with a ClusterClass to reconcile. The real core controllers of 1.13.5 and
  1.14.2 run, the second under the nearest manifests, those of 1.14.0.
vars:
  upstream: ../../../../shared/upstream
stack:
  kubernetes: 1.33
  cluster-api:
    version: 1.13.5
    with:
      manifests: ["${upstream}/derived/cluster-api/v1.13.5/core-components.yaml"]
      image: registry.k8s.io/cluster-api/cluster-api-controller:v1.13.5
      certificates: self-signed
      featureGates: {ClusterTopology: true}
steps:
  - apply: [../../../fixtures/manifests/cluster-api/cluster-class.yaml]
  - upgrade:
      cluster-api:
        version: 1.14.2
        with:
          manifests: ["${upstream}/derived/cluster-api/v1.14.0/core-components.yaml"]
          image: registry.k8s.io/cluster-api/cluster-api-controller:v1.14.2
