apiVersion: rehearse/v1
kind: Scenario
name: traefik-routes-lost
description: >-
  Real Traefik stops serving an HTTPRoute and an Ingress, with every pod Ready and no request declared. Beside it, a
  program keeps passing its probe and loses its front page.
settle: 5s
drain: never
stack:
  kubernetes: {version: 1.31, workers: 0}
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 39.0.7
      valuesFiles: [../../../fixtures/upgrades/traefik/quiet-new.yaml]
      values:
        providers: {kubernetesGateway: {enabled: true}}
        gateway: {listeners: {web: {namespacePolicy: {from: All}}}}
  site: {namespace: shop, helm: {chart: ../../../fixtures/charts/store, values: {stores: {site: {}, page: {}}}}}
  routes: {namespace: shop, manifests: [../../../fixtures/upgrades/traefik/routes.yaml]}
steps:
  - upgrade:
      traefik:
        helm:
          values:
            providers: {kubernetesGateway: {enabled: true}, kubernetesIngress: {namespaces: [traefik]}}
            gateway: {listeners: {web: {namespacePolicy: {from: Same}}}}
      site: {helm: {values: {stores: {site: {}, page: {script: rm /tmp/www/index.html}}}}}
expect:
  - {kind: unavailable, cause: route, object: HTTPRoute shop/site}
  - {kind: unavailable, cause: route, object: Ingress shop/site}
  - {kind: unavailable, cause: backend, object: Service shop/page, status: warning}
