apiVersion: rehearse/v1
kind: Scenario
name: rollback-stored
description: >-
  The upgrade stored a new CRD version, which the old CRD lacks. Going back therefore fails. The actor stands in for the
  program of the report.
source: https://github.com/crossplane/crossplane/issues/3859
settle: 5s
stack:
  kubernetes: {version: 1.30, workers: 0}
  forge:
    namespace: forge
    manifests: [../../../fixtures/upgrades/rollback-stored/v1.yaml]
  forge-mine:
    namespace: forge
    manifests: [../../../fixtures/upgrades/rollback-stored/mine.yaml]
steps:
  - upgrade:
      forge:
        manifests: [../../../fixtures/upgrades/rollback-stored/v2.yaml]
  - rollback: [forge]
expect:
  - {kind: upgrade-failed, cause: stored-version, step: 2, name: forge}
