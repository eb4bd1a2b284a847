apiVersion: rehearse/v1
kind: Scenario
name: cluster-api-clusterclass-fixed
description: The same, with 0.4.4, which grants the patch.
source: https://github.com/kubernetes-sigs/cluster-api/issues/5342
timeout: 10m
stack:
  kubernetes: 1.30
  cluster-api:
    version: 0.4.3
    with:
      providers: [core]
      featureGates: {ClusterTopology: true}
steps:
  - upgrade: {cluster-api: 0.4.4}
  - apply: [../../fixtures/manifests/cluster-api/topology-v1alpha4.yaml]
