apiVersion: rehearse/v1
kind: Scenario
name: calico-helm
description: A clean upgrade of Calico's own chart, with a stand-in for the operator that only writes statuses.
vars:
  upstream: ../../../../shared/upstream
checkNetwork: false
stack:
  kubernetes:
    version: 1.33
    workers: 0
    kind: {networking: {disableDefaultCNI: false}} # no Calico pod runs
  calico:
    version: 3.30.3
    with:
      method: helm
      chart: ${upstream}/derived/calico/tigera-operator-v3.30.3.tgz
      images: {quay.io/tigera/operator: "rehearse.test/stand-in-operator:1"}
      patches:
        - kind: Deployment
          merge: {spec: {template: {spec: {containers: [{name: tigera-operator, command: [/program], args: [--version=v3.30.3]}]}}}}
steps:
  - upgrade:
      calico:
        version: 3.31.2
        with:
          chart: ${upstream}/derived/calico/tigera-operator-v3.31.2.tgz
          patches:
            - kind: Deployment
              merge: {spec: {template: {spec: {containers: [{name: tigera-operator, command: [/program], args: [--version=v3.31.2]}]}}}}
