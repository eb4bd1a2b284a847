apiVersion: rehearse/v1
kind: Scenario
name: metrics-server-0.8.0-to-0.8.1
description: >-
  A clean upgrade of real metrics-server, which serves an APIService and calls each kubelet. Both versions run under
  0.8.1's chart, 3.13.1.
vars:
  upstream: ../../../../shared/upstream
stack:
  kubernetes: 1.31
  metrics-server:
    namespace: kube-system
    helm:
      chart: ${upstream}/derived/charts/metrics-server-3.13.1.tgz
      values:
        image: {tag: v0.8.0}
        args: &args [--kubelet-insecure-tls] # a kind kubelet's certificate is self-signed
steps:
  - upgrade:
      metrics-server:
        helm: {values: {args: *args}}
availability:
  - {apiService: v1beta1.metrics.k8s.io}
