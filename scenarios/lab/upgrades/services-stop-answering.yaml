apiVersion: rehearse/v1
kind: Scenario
name: services-stop-answering
description: >-
  Upgrades after which a Service or a webhook does not answer, for good or for too long. The actor stands in for
  the servers.
settle: 5s
stack:
  kubernetes: {version: 1.31, workers: 0}
  front:
    namespace: front
    manifests: [../../../fixtures/upgrades/label-changed/v1.yaml]
  gap:
    namespace: gap
    manifests: [../../../fixtures/upgrades/recreated/v1.yaml]
  signed: {namespace: signed, helm: ../../../fixtures/upgrades/certificate-redrawn/chart}
steps:
  - upgrade:
      # The pods lose a label that the Service selects.
      front:
        manifests: [../../../fixtures/upgrades/label-changed/v2.yaml]
      # The old pod stops before the new one starts.
      gap:
        manifests: [../../../fixtures/upgrades/recreated/v2.yaml]
      # Helm draws a new certificate, and the pod goes on serving the old one until a drain replaces it.
      signed: {helm: {values: {timeout: 6}}}
availability:
  - {service: front/web, tcp: {port: 80}}
  - {service: gap/web, http: {port: 80, path: /ready}, maxUnavailable: 200ms, maxUnavailableInDrain: 200ms}
  - {service: default/kubernetes, https: {port: 443, path: /version, body: gitVersion}, maxUnavailable: 5s}
expect:
  - {kind: unreachable, cause: no-endpoints, object: Service front/web}
  - {kind: unavailable, cause: requests-fail, object: Service front/web}
  - {kind: unavailable, cause: over-limit, object: Service gap/web}
  - {kind: unavailable, cause: over-limit-in-drain, object: Service gap/web}
  - {kind: lost, cause: changed, object: Secret signed/hook-tls}
  - {kind: unreachable, cause: webhook, name: signed.example.test}
