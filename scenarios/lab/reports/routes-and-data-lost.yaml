apiVersion: rehearse/v1
kind: Scenario
name: routes-and-data-lost
description: >-
  Upgrades that lose a route or their data, each modelled on a public report. The controller is real Traefik, and
  the actor stands in for the other programs.
timeout: 100s
stack:
  kubernetes: {version: 1.31, workers: 0}
  edge: {namespace: edge, helm: {chart: ../../../fixtures/upgrades/ingress-class/v1, values: {ingressClass: team}}}
  edge-mine: {namespace: edge, manifests: [../../../fixtures/upgrades/ingress-class/mine.yaml]}
  router: {namespace: router, helm: ../../../fixtures/upgrades/selector-overlap/v1}
  tsdb: {namespace: tsdb, helm: ../../../fixtures/upgrades/set-renamed/v1}
steps:
  - upgrade:
      # The chart takes its class from another value, so the controller no longer owns the Ingress.
      # https://github.com/kubernetes/ingress-nginx/issues/7850
      edge: {helm: {chart: ../../../fixtures/upgrades/ingress-class/v2}}
      # A new dashboard has the labels that the router's Service selects.
      # https://github.com/vllm-project/semantic-router/pull/2061
      router: {helm: {chart: ../../../fixtures/upgrades/selector-overlap/v2}}
      # The StatefulSet gets a new name, and with it an empty claim.
      # https://github.com/timescale/helm-charts/issues/576
      tsdb: {helm: {chart: ../../../fixtures/upgrades/set-renamed/v2}}
expect:
  - {kind: unavailable, object: Ingress edge/shop}
  - {kind: unavailable, object: Service router/router}
  - {kind: lost, cause: left-behind, namespace: tsdb}
