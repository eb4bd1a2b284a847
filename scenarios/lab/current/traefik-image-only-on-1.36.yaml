apiVersion: rehearse/v1
kind: Scenario
name: traefik-image-only-on-1.36
description: On Kubernetes 1.36, only the image moves, so real Traefik may not list endpointslices or configmaps.
stack:
  kubernetes: 1.36
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 28.0.0
      valuesFiles:
        - ../../../fixtures/upgrades/traefik/values.yaml
        - ../../../fixtures/upgrades/traefik/quiet-old.yaml
  shop:
    namespace: shop
    manifests:
      - ../../../fixtures/upgrades/traefik/app.yaml
steps:
  - upgrade: {traefik: {helm: {values: {image: {tag: v3.6.12}}}}}
expect:
  - {kind: denial, subject: "*:traefik", verb: list, resource: endpointslices}
  - {kind: denial, subject: "*:traefik", verb: list, resource: configmaps}
