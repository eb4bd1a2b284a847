# Right verdict: fail. Helm leaves the CRD stale, so the new field of the chart's own object is refused or dropped.
apiVersion: rehearse/v1
kind: Scenario
name: stale-crds
source: https://github.com/prometheus-community/helm-charts/issues/3680
settle: 5s
stack:
  kubernetes: {version: '1.30', workers: 0}
  scope:
    namespace: scope
    helm: {chart: ../../../fixtures/upgrades/stale-crds/v1}
steps:
- upgrade:
    scope:
      helm: {chart: ../../../fixtures/upgrades/stale-crds/v2, skipCRDs: true}
