apiVersion: rehearse/v1
kind: Scenario
name: kubespray-12487
description: >-
  With a stand-in for calico-apiserver. The report blames Kubernetes 1.31, but the cause is the Calico bump beside
  it: from k8s.io/apiserver v0.30 the server watches admission policies, and Kubespray's role did not allow that.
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
expect:
  - {kind: denial, verb: list, resource: validatingadmissionpolicies}
  - {kind: denial, verb: list, resource: validatingadmissionpolicybindings}
  - {kind: unhealthy, object: Deployment calico-apiserver/stand-in-apiserver}
