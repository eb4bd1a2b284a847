apiVersion: rehearse/v1
kind: Scenario
name: webhook-deadlock
description: >-
  A webhook that fails closed now covers its own pods. The drain may or may not spring the trap, so it is found by
  reading. The actor stands in for the webhook.
source: https://github.com/confidential-containers/cloud-api-adaptor/issues/305
settle: 5s
timeout: 90s
stack:
  kubernetes: {version: 1.31, workers: 0}
  warden:
    namespace: warden
    manifests: [../../../fixtures/upgrades/webhook-deadlock/v1.yaml]
    servingCerts:
      - {service: warden/hook, secret: hook-tls, cert: tls.crt, key: tls.key}
steps:
  - upgrade:
      warden:
        manifests: [../../../fixtures/upgrades/webhook-deadlock/v2.yaml]
expect:
  - {kind: undrainable, cause: webhook-deadlock, object: Deployment warden/hook}
