apiVersion: rehearse/v1
kind: Scenario
name: nightly-cilium
description: Cilium, then Kubernetes, then Cluster API, each up by one minor.
timeout: 10m
matrix:
  # Where each ends.
  kubernetes: [1.33, 1.34]
  cilium: [1.19.6, 1.20.0]
  cluster-api: [1.13.5, 1.14.0]
  exclude:
    - {kubernetes: 1.33, cilium: 1.20.0} # Cilium 1.20 starts at Kubernetes 1.33
  # Where it starts.
  include:
    - {kubernetes: 1.33, kubernetes-from: 1.32}
    - {kubernetes: 1.34, kubernetes-from: 1.33}
    - {cilium: 1.19.6, cilium-from: 1.18.12}
    - {cilium: 1.20.0, cilium-from: 1.19.6}
    - {cluster-api: 1.13.5, cluster-api-from: 1.12.0}
    - {cluster-api: 1.14.0, cluster-api-from: 1.13.5}
stack:
  kubernetes: ${kubernetes-from}
  cilium: ${cilium-from}
  cluster-api: ${cluster-api-from}
steps:
  - upgrade:
      cilium: ${cilium}
  - upgrade:
      kubernetes: ${kubernetes}
  # Last, since Cluster API 1.14 needs Kubernetes 1.33.
  - upgrade:
      cluster-api: ${cluster-api}
