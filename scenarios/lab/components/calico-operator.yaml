apiVersion: rehearse/v1
kind: Scenario
name: calico-operator
description: >-
  Calico's own CRDs, operator manifests and custom resources, with a stand-in for the operator that only writes
  statuses. After the upgrade it first reports the old version, and then a degraded API server.
checkNetwork: false
stack:
  kubernetes:
    version: 1.33
    workers: 0
    kind: {networking: {disableDefaultCNI: false}} # no Calico pod runs
  calico:
    version: 3.30.3
    with:
      images: {quay.io/tigera/operator: "rehearse.test/stand-in-operator:1"}
      patches:
        - kind: Deployment
          merge: {spec: {template: {spec: {containers: [{name: tigera-operator, command: [/program], args: [--version=v3.30.3]}]}}}}
steps:
  - upgrade: {calico: 3.31.2}
    timeout: 40s
  - timeout: 40s
    upgrade:
      calico:
        with:
          patches:
            - kind: Deployment
              merge: {spec: {template: {spec: {containers: [{name: tigera-operator, command: [/program], args: [--version=v3.31.2, --degraded=apiserver]}]}}}}
expect:
  - {kind: unhealthy, step: 1, object: Installation default, message: '*v3.31.2; it is "v3.30.3"'}
  - {kind: unhealthy, step: 2, object: TigeraStatus apiserver, message: "*Degraded=False; it is True"}
