apiVersion: rehearse/v1
kind: Scenario
name: kubespray-12487-control
description: >-
  What the report blames, alone: Kubernetes 1.30 to 1.31 under the old stand-in for calico-apiserver and its old role.
  Nothing breaks.
source: https://github.com/kubernetes-sigs/kubespray/issues/12487
stack:
  kubernetes: 1.30
  stand-in-apiserver:
    namespace: calico-apiserver
    manifests: [../../../fixtures/manifests/stand-in/calico-apiserver]
steps:
  - upgrade: {kubernetes: 1.31}
