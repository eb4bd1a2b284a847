apiVersion: rehearse/v1
kind: Scenario
name: traefik-healthy
description: >-
  Real Traefik goes from 2.11 through 3.0 and 3.6 to 3.7 under its own charts, and http://shop.test/ping keeps
  answering.
stack:
  kubernetes: 1.31
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 27.0.2
      valuesFiles:
        - ../../../fixtures/upgrades/traefik/values.yaml
        - ../../../fixtures/upgrades/traefik/quiet-old.yaml
  shop:
    namespace: shop
    manifests:
      - ../../../fixtures/upgrades/traefik/app.yaml
steps:
  - upgrade: {traefik: {helm: {version: 28.0.0}}}
  - upgrade:
      traefik:
        helm:
          version: 39.0.7
          valuesFiles:
            - ../../../fixtures/upgrades/traefik/values.yaml
            - ../../../fixtures/upgrades/traefik/quiet-new.yaml
  - upgrade: {traefik: {helm: {version: 40.2.0}}}
availability:
  - service: traefik/traefik
    http: {port: 80, host: shop.test, path: /ping, status: 200}
