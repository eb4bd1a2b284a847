apiVersion: rehearse/v1
kind: Scenario
name: traefik-stale-crds
description: >-
  Helm leaves crds/ stale, so real Traefik 3.0 gets 404 listing serverstransporttcps, and loads no IngressRoute.
stack:
  kubernetes: 1.31
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 23.1.0
      valuesFiles:
        - ../../../fixtures/upgrades/traefik/values.yaml
        - ../../../fixtures/upgrades/traefik/quiet-old.yaml
      values: {image: {tag: v2.11.2}}
  shop:
    namespace: shop
    manifests:
      - ../../../fixtures/upgrades/traefik/app.yaml
      - ../../../fixtures/upgrades/traefik/route.yaml
steps:
  - upgrade: {traefik: {helm: {version: 28.0.0, skipCRDs: true, values: {}}}}
expect:
  - {kind: api-error, cause: not-found, subject: "*:traefik", resource: serverstransporttcps}
