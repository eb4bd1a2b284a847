apiVersion: rehearse/v1
kind: Scenario
name: kubespray-12487-as-reported
description: >-
  Kubernetes 1.30 to 1.31 and the stand-in for calico-apiserver move together, as they did for the reporter.
  rehearse bisect tells which is to blame.
source: https://github.com/kubernetes-sigs/kubespray/issues/12487
stack:
  kubernetes: 1.30
  stand-in-apiserver:
    namespace: calico-apiserver
    manifests: [../../../fixtures/manifests/stand-in/calico-apiserver]
steps:
  - upgrade:
      kubernetes: 1.31
      stand-in-apiserver:
        images: {rehearse.test/stand-in-apiserver: "rehearse.test/stand-in-apiserver:v0.30"}
expect:
  - {kind: denial, verb: list, resource: validatingadmissionpolicies}
  - {kind: denial, verb: list, resource: validatingadmissionpolicybindings}
