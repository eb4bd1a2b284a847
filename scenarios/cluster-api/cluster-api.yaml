apiVersion: rehearse/v1
kind: Scenario
name: cluster-api
description: A clean upgrade of Cluster API's core and kubeadm providers, on cert-manager.
vars: {kubernetes: 1.34, from: 1.13.5, to: 1.14.0}
timeout: 10m
stack:
  kubernetes: ${kubernetes}
  cluster-api:
    version: ${from}
    with: {featureGates: {ClusterTopology: true}}
steps:
  - upgrade:
      cluster-api: ${to}
  - apply: [../../fixtures/manifests/cluster-api/cluster-class.yaml]
