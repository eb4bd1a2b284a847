apiVersion: rehearse/v1
kind: Scenario
name: wrong-port
description: Two components are upgraded. The Service of one then leads to a port on which nothing listens, and nothing is denied.
settle: 3s
drain: never
stack:
  kubernetes: {version: 1.31, workers: 0}
  cart: {helm: ../../../fixtures/charts/widget}
  shop: {helm: ../../../fixtures/charts/widget}
steps:
  - upgrade:
      cart: {helm: {values: {tag: "2"}}}
      shop:
        helm: {values: {tag: "2"}}
        patches: [{kind: Service, merge: {spec: {ports: [{port: 8080, targetPort: 9090}]}}}]
expect:
  - {kind: unreachable, cause: port, name: shop}
