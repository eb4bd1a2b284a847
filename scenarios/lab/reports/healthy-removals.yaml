apiVersion: rehearse/v1
kind: Scenario
name: healthy-removals
description: >-
  Healthy upgrades that take something away, each modelled on a public report. The controller is real Traefik, and the
  actor stands in for the other programs.
settle: 5s
timeout: 100s
stack:
  kubernetes: {version: 1.31, workers: 0}
  monitoring: {manifests: [../../../fixtures/manifests/service-monitors.yaml]}
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 27.0.2
      valuesFiles: [../../../fixtures/upgrades/traefik/quiet-old.yaml]
  login: {namespace: login, helm: ../../../fixtures/upgrades/ok-probes-move}
  metrics: {namespace: metrics, helm: ../../../fixtures/upgrades/ok-exporter-merged/v1}
  signing: {namespace: signing, helm: ../../../fixtures/upgrades/ok-part-removed/v1}
steps:
  - upgrade:
      # The probes move to other paths, on a port of their own.
      # https://github.com/bitnami/charts/pull/36434
      login: {helm: {values: {next: true}}}
      # The main program now gives the metrics, and the exporter goes.
      # https://github.com/container-registry/harbor-next/pull/771
      metrics: {helm: {chart: ../../../fixtures/upgrades/ok-exporter-merged/v2}}
      # A deprecated part goes, with its Service and its Ingress.
      # https://github.com/goharbor/harbor-helm/pull/1513
      signing: {helm: {chart: ../../../fixtures/upgrades/ok-part-removed/v2}}
