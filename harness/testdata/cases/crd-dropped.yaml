# Right verdict: fail. The CRD moves from templates/ to crds/, so Helm deletes it and all the user's objects.
apiVersion: rehearse/v1
kind: Scenario
name: crd-dropped
source: https://github.com/kubernetes-sigs/lws/issues/880
settle: 5s
stack:
  kubernetes: {version: '1.30', workers: 0}
  fleet:
    namespace: fleet
    helm: {chart: ../../../fixtures/upgrades/crd-dropped/v1}
  fleet-mine:
    namespace: fleet
    manifests: [../../../fixtures/upgrades/crd-dropped/mine.yaml]
steps:
- upgrade:
    fleet:
      helm: {chart: ../../../fixtures/upgrades/crd-dropped/v2}
