apiVersion: rehearse/v1
kind: Scenario
name: nightly-calico
description: Calico, then Kubernetes, then Cluster API, each up by one minor.
timeout: 10m
matrix:
  # Where each ends.
  kubernetes: [1.33, 1.34]
  calico: [3.30.3, 3.31.2]
  cluster-api: [1.13.5, 1.14.0]
  exclude:
    - {kubernetes: 1.34, calico: 3.30.3} # Calico 3.29 ends at Kubernetes 1.32
  # Where it starts.
  include:
    - {kubernetes: 1.33, kubernetes-from: 1.32}
    - {kubernetes: 1.34, kubernetes-from: 1.33}
    - {calico: 3.30.3, calico-from: 3.29.4}
    - {calico: 3.31.2, calico-from: 3.30.3}
    - {cluster-api: 1.13.5, cluster-api-from: 1.12.0}
    - {cluster-api: 1.14.0, cluster-api-from: 1.13.5}
stack:
  kubernetes: ${kubernetes-from}
  calico: ${calico-from}
  cluster-api: ${cluster-api-from}
steps:
  - upgrade:
      calico: ${calico}
  - upgrade:
      kubernetes: ${kubernetes}
  # Last, since Cluster API 1.14 needs Kubernetes 1.33.
  - upgrade:
      cluster-api: ${cluster-api}
