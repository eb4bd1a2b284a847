apiVersion: rehearse/v1
kind: Scenario
name: calico-staged-policies
description: >-
  Calico 3.30's API server serves staged policies, and 3.30.3's apiserver.yaml does not let it read them. 3.30.4 does:
  calico-by-manifest is the same upgrade, to that release.
source: https://github.com/projectcalico/calico/issues/11017
timeout: 10m
stack:
  kubernetes: 1.32
  calico:
    version: 3.29.4
    with: {method: manifest, apiServer: true}
steps:
  - upgrade: {calico: 3.30.3}
expect:
  - {kind: denial, subject: "*:calico-apiserver", verb: list, resource: "staged*"}
