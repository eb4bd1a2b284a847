apiVersion: rehearse/v1
kind: Scenario
name: cluster-api-clusterclass
description: >-
  Cluster API 0.4.3 may only read ClusterClasses, and must patch one whose templates are on an older API version. An
  idle controller never makes the call.
source: https://github.com/kubernetes-sigs/cluster-api/issues/5342
timeout: 10m
stack:
  kubernetes: 1.30
  cluster-api:
    version: 0.4.2
    with:
      providers: [core]
      featureGates: {ClusterTopology: true}
steps:
  - upgrade: {cluster-api: 0.4.3}
  - apply: [../../fixtures/manifests/cluster-api/topology-v1alpha4.yaml]
expect:
  - {kind: denial, subject: "*:capi-manager", verb: patch, resource: clusterclasses}
