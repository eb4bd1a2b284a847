apiVersion: rehearse/v1
kind: Scenario
name: cilium-cluster-api-kubernetes
description: >-
  Kubernetes, Cilium and Cluster API move in one step. Real Cilium 1.18.17 and 1.19.7 run under the nearest charts,
  1.18.12 and 1.19.6. The real core controllers of 1.13.5 and 1.14.2 run, the second under the nearest manifests,
  those of 1.14.0.
vars:
  upstream: ../../../../shared/upstream
stack:
  kubernetes: 1.33
  cilium:
    version: 1.18.12
    with:
      valuesFiles: [../../../fixtures/values/cilium-lab.yaml]
      images:
        quay.io/cilium/cilium: quay.io/cilium/cilium:v1.18.17
        quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.18.17
  cluster-api:
    version: 1.13.5
    with:
      manifests: ["${upstream}/derived/cluster-api/v1.13.5/core-components.yaml"]
      image: registry.k8s.io/cluster-api/cluster-api-controller:v1.13.5
      certificates: self-signed
      featureGates: {ClusterTopology: true}
steps:
  - upgrade:
      kubernetes: 1.34
      cilium:
        version: 1.19.6
        with:
          images:
            quay.io/cilium/cilium: quay.io/cilium/cilium:v1.19.7
            quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.19.7
      cluster-api:
        version: 1.14.2
        with:
          manifests: ["${upstream}/derived/cluster-api/v1.14.0/core-components.yaml"]
          image: registry.k8s.io/cluster-api/cluster-api-controller:v1.14.2
  - apply: [../../../fixtures/manifests/cluster-api/cluster-class.yaml]
