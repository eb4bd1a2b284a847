apiVersion: rehearse/v1
kind: Scenario
name: ready-and-broken
description: >-
  Upgrades after which every pod is Ready, each modelled on a public report. The actor stands in for the programs.
timeout: 100s
stack:
  kubernetes: {version: 1.31, workers: 0}
  monitoring: {manifests: [../../../fixtures/manifests/service-monitors.yaml]}
  spark: {namespace: spark, helm: ../../../fixtures/upgrades/account-recreated/v1}
  cache: {namespace: cache, helm: ../../../fixtures/upgrades/monitor-port/v1}
  vault: {namespace: vault, helm: ../../../fixtures/upgrades/missing-kind/v1}
  vault-mine: {namespace: vault, manifests: [../../../fixtures/upgrades/missing-kind/mine.yaml]}
steps:
  - upgrade:
      # The operator's account is a Helm hook, so it is made anew while the operator's pod stays.
      # https://github.com/kubeflow/spark-operator/issues/1554
      spark: {helm: {chart: ../../../fixtures/upgrades/account-recreated/v2}}
      # The metrics port gets a new name, and the chart's ServiceMonitor keeps the old one.
      # https://github.com/CloudPirates-io/helm-charts/issues/1529
      cache: {helm: {chart: ../../../fixtures/upgrades/monitor-port/v2}}
      # The new operator needs a CRD that Helm does not install. It stays Ready until it gives up.
      # https://github.com/hashicorp/vault-secrets-operator/issues/399
      vault: {helm: {chart: ../../../fixtures/upgrades/missing-kind/v2, skipCRDs: true}}
expect:
  - {kind: lost, cause: recreated, object: ServiceAccount spark/operator}
  - {kind: dangling, cause: removed, object: ServiceMonitor cache/cache}
  - {kind: log-errors, status: warning, object: Deployment spark/operator}
  - {kind: api-error, cause: stale-crd, name: bundles.vault.example.test}
  - {kind: unhealthy, object: Deployment vault/operator}
