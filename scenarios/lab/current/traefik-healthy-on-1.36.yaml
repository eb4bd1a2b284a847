apiVersion: rehearse/v1
kind: Scenario
name: traefik-healthy-on-1.36
description: On Kubernetes 1.36, real Traefik goes from 3.6 to 3.7, and http://shop.test/ping keeps answering.
stack:
  kubernetes: 1.36
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 39.0.7
      valuesFiles:
        - ../../../fixtures/upgrades/traefik/values.yaml
        - ../../../fixtures/upgrades/traefik/quiet-new.yaml
  shop:
    namespace: shop
    manifests:
      - ../../../fixtures/upgrades/traefik/app.yaml
steps:
  - upgrade: {traefik: {helm: {version: 40.2.0}}}
availability:
  - service: traefik/traefik
    http: {port: 80, host: shop.test, path: /ping, status: 200}
