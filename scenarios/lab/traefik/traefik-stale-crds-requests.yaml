apiVersion: rehearse/v1
kind: Scenario
name: traefik-stale-crds-requests
description: >-
  The same, with requests. The IngressRoute's host, route.test, turns 404; the Ingress's, shop.test, keeps answering.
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
availability:
  - service: traefik/traefik
    http: {port: 80, host: route.test, path: /ping, status: 200}
  - service: traefik/traefik
    http: {port: 80, host: shop.test, path: /ping, status: 200}
expect:
  - {kind: api-error, cause: not-found, subject: "*:traefik", resource: serverstransporttcps}
  - {kind: unavailable, message: "*route.test*"}
