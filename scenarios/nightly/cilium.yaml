apiVersion: rehearse/v1
kind: Scenario
name: nightly-cilium
description: Cilium, then Cluster API, then Kubernetes.
timeout: 10m
matrix:
  # Where each ends. Cilium 1.20 ends at Kubernetes 1.36.
  kubernetes: [1.35, 1.36]
  cilium: [1.20.0]
  cluster-api: [1.13.5, 1.14.2]
  # Where it starts. Cilium 1.19 ends at Kubernetes 1.34.
  include:
    - {kubernetes: 1.35, kubernetes-from: 1.34}
    - {kubernetes: 1.36, kubernetes-from: 1.34}
    - {cilium: 1.20.0, cilium-from: 1.19.6}
    - {cluster-api: 1.13.5, cluster-api-from: 1.12.0}
    - {cluster-api: 1.14.2, cluster-api-from: 1.13.5}
stack:
  kubernetes: ${kubernetes-from}
  cilium: ${cilium-from}
  cluster-api: ${cluster-api-from}
steps:
  - upgrade:
      cilium: ${cilium}
  - upgrade:
      cluster-api: ${cluster-api}
  # Last, since the older components may not support it.
  - upgrade:
      kubernetes: ${kubernetes}
