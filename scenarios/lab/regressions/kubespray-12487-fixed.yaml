apiVersion: rehearse/v1
kind: Scenario
name: kubespray-12487-fixed
description: The same upgrade of the stand-in for calico-apiserver, with the missing rule.
source: https://github.com/kubernetes-sigs/kubespray/issues/12487
stack:
  kubernetes: 1.31
  stand-in-apiserver:
    namespace: calico-apiserver
    manifests: [../../../fixtures/manifests/stand-in/calico-apiserver]
steps:
  - upgrade:
      stand-in-apiserver:
        images: {rehearse.test/stand-in-apiserver: "rehearse.test/stand-in-apiserver:v0.30"}
        manifests:
          - ../../../fixtures/manifests/stand-in/calico-apiserver
          - ../../../fixtures/manifests/stand-in/read-policies.yaml
