apiVersion: rehearse/v1
kind: Scenario
name: cilium-45802-fixed
description: Chart 1.19.4 restores the permission. Real Cilium 1.18.17 and 1.19.7 run under charts 1.18.12 and 1.19.4.
source: https://github.com/cilium/cilium/issues/45802
stack:
  kubernetes: {version: 1.33, workers: 0}
  cilium:
    version: 1.18.12
    with:
      valuesFiles: [../../../fixtures/values/cilium-lab.yaml]
      images:
        quay.io/cilium/cilium: quay.io/cilium/cilium:v1.18.17
        quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.18.17
      values: {bgpControlPlane: {enabled: true}}
steps:
  - upgrade:
      cilium:
        version: 1.19.4
        with:
          images:
            quay.io/cilium/cilium: quay.io/cilium/cilium:v1.19.7
            quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.19.7
