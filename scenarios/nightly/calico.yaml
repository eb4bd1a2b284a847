apiVersion: rehearse/v1
kind: Scenario
name: nightly-calico
description: Calico, then Cluster API, then Kubernetes.
timeout: 10m
matrix:
  # Where each ends.
  kubernetes: [1.35, 1.36, 1.37]
  calico: [3.32.1, 3.33.0]
  cluster-api: [1.13.5, 1.14.2]
  exclude:
    - {kubernetes: 1.35, calico: 3.33.0} # Calico 3.33 starts at Kubernetes 1.35
    - {kubernetes: 1.37, calico: 3.32.1} # Calico 3.31 ends at Kubernetes 1.35
    - {kubernetes: 1.37, cluster-api: 1.13.5} # that release ends at Kubernetes 1.36
  # Where it starts.
  include:
    - {kubernetes: 1.35, kubernetes-from: 1.34}
    - {kubernetes: 1.36, kubernetes-from: 1.35}
    - {kubernetes: 1.37, kubernetes-from: 1.36}
    - {calico: 3.32.1, calico-from: 3.31.2}
    - {calico: 3.33.0, calico-from: 3.32.1}
    - {cluster-api: 1.13.5, cluster-api-from: 1.12.0}
    - {cluster-api: 1.14.2, cluster-api-from: 1.13.5}
stack:
  kubernetes: ${kubernetes-from}
  calico: ${calico-from}
  cluster-api: ${cluster-api-from}
steps:
  - upgrade:
      calico: ${calico}
  - upgrade:
      cluster-api: ${cluster-api}
  # Last, since the older components may not support it.
  - upgrade:
      kubernetes: ${kubernetes}
