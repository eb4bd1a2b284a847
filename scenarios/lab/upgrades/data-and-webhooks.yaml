apiVersion: rehearse/v1
kind: Scenario
name: data-and-webhooks
description: >-
  Upgrades that destroy data, or leave objects that can no longer be written. Each case has a namespace of its own. The
  actor stands in for the programs of the reports.
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  fleet:
    namespace: fleet
    helm: {chart: ../../../fixtures/upgrades/crd-dropped/v1}
  fleet-mine:
    namespace: fleet
    manifests: [../../../fixtures/upgrades/crd-dropped/mine.yaml]
  shop:
    namespace: shop
    helm: {chart: ../../../fixtures/upgrades/secret-regenerated/v1}
  gate:
    namespace: gate
    manifests: [../../../fixtures/upgrades/stricter-webhook/v1.yaml]
    servingCerts:
      - {service: gate/hook, secret: hook-tls, cert: tls.crt, key: tls.key}
  gate-mine:
    namespace: gate
    manifests: [../../../fixtures/upgrades/stricter-webhook/mine.yaml]
  broker:
    namespace: broker
    manifests: [../../../fixtures/upgrades/webhook-target-port/v1.yaml]
    servingCerts:
      - {service: broker/hook, secret: hook-tls, cert: tls.crt, key: tls.key}
  broker-mine:
    namespace: broker
    manifests: [../../../fixtures/upgrades/webhook-target-port/mine.yaml]
steps:
  - upgrade:
      # crd-dropped: The CRD moves from templates/ to crds/, so Helm deletes it and all the user's objects.
      # https://github.com/kubernetes-sigs/lws/issues/880
      fleet:
        helm: {chart: ../../../fixtures/upgrades/crd-dropped/v2}
      # secret-regenerated: The upgrade draws a new random password, while the database keeps the first one.
      # https://github.com/helm/charts/issues/217
      shop:
        helm: {chart: ../../../fixtures/upgrades/secret-regenerated/v2}
      # stricter-webhook: The new webhook refuses the user's existing Ingress, which can no longer be applied.
      # https://github.com/kubernetes/ingress-nginx/issues/12656
      gate:
        manifests: [../../../fixtures/upgrades/stricter-webhook/v2.yaml]
      # webhook-target-port: The webhook listens on a new port but its Service keeps the old target, so every write of
      # an Item fails.
      # https://github.com/banzaicloud/koperator/pull/896
      broker:
        manifests: [../../../fixtures/upgrades/webhook-target-port/v2.yaml]
expect:
  - {kind: lost, cause: deleted, message: "*items.fleet.example.test*"}
  - {kind: lost, cause: changed, object: Secret shop/db}
  - {kind: api-error, cause: unwritable, namespace: gate}
  - {kind: unreachable, cause: port, object: Service broker/hook}
  - {kind: unreachable, cause: webhook, message: "*broker*"}
  - {kind: api-error, cause: unwritable, namespace: broker}
