apiVersion: rehearse/v1
kind: Scenario
name: cilium-1.18-to-1.19
description: >-
  A clean upgrade by Helm, with the preflight check. Real Cilium 1.18.17 and 1.19.7 run under the nearest charts,
  1.18.12 and 1.19.6.
stack:
  kubernetes: 1.33
  cilium:
    version: 1.18.12
    with:
      valuesFiles: [../../../fixtures/values/cilium-lab.yaml]
      images:
        quay.io/cilium/cilium: quay.io/cilium/cilium:v1.18.17
        quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.18.17
      preflight: true
steps:
  - upgrade:
      cilium:
        version: 1.19.6
        with:
          images:
            quay.io/cilium/cilium: quay.io/cilium/cilium:v1.19.7
            quay.io/cilium/operator-generic: quay.io/cilium/operator-generic:v1.19.7
