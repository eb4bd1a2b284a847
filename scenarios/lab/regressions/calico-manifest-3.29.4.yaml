apiVersion: rehearse/v1
kind: Scenario
name: calico-manifest-3.29.4
description: A stand-in for calico-apiserver 3.29.4, under Calico's own manifest and the RBAC of 3.29.4.
source: https://github.com/kubernetes-sigs/kubespray/issues/12487
stack:
  kubernetes: 1.31
  stand-in-apiserver:
    manifests:
      - https://raw.githubusercontent.com/projectcalico/calico/v3.29.1/manifests/apiserver.yaml
      - ../../../fixtures/manifests/stand-in/calico-secret.yaml
    images: {calico/apiserver: "rehearse.test/stand-in-apiserver:v0.29"}
    patches:
      - {kind: APIService, merge: {spec: {insecureSkipTLSVerify: true}}}
steps:
  - upgrade:
      stand-in-apiserver:
        images: {calico/apiserver: "rehearse.test/stand-in-apiserver:v0.30"}
        manifests:
          - https://raw.githubusercontent.com/projectcalico/calico/v3.29.4/manifests/apiserver.yaml
          - ../../../fixtures/manifests/stand-in/calico-secret.yaml
