apiVersion: rehearse/v1
kind: Scenario
name: objects-left-behind
description: >-
  Upgrades that delete the user's objects, or stop serving them. Each case has a namespace of its own, and the actor
  stands in for its controller.
settle: 5s
stack:
  kubernetes: {version: 1.31, workers: 0}
  vault:
    namespace: vault
    manifests: [../../../fixtures/upgrades/claim-renamed/v1.yaml]
  tenants: {helm: ../../../fixtures/upgrades/namespace-dropped/v1}
  tenants-mine: {manifests: [../../../fixtures/upgrades/namespace-dropped/mine.yaml]}
  relay:
    namespace: relay
    manifests: [../../../fixtures/upgrades/group-renamed/v1.yaml]
  relay-mine:
    namespace: relay
    manifests: [../../../fixtures/upgrades/group-renamed/mine.yaml]
  ticket:
    namespace: ticket
    manifests: [../../../fixtures/upgrades/class-required/v1.yaml]
  ticket-mine:
    namespace: ticket
    manifests: [../../../fixtures/upgrades/class-required/mine.yaml]
  atlas:
    namespace: atlas
    manifests: [../../../fixtures/upgrades/version-unserved/v1.yaml]
  atlas-mine:
    namespace: atlas
    manifests: [../../../fixtures/upgrades/version-unserved/mine.yaml]
  quota:
    namespace: quota
    manifests: [../../../fixtures/upgrades/schema-tightened/v1.yaml]
  quota-mine:
    namespace: quota
    manifests: [../../../fixtures/upgrades/schema-tightened/mine.yaml]
steps:
  - upgrade:
      # The claim has a new name, so the old one is pruned.
      vault:
        manifests: [../../../fixtures/upgrades/claim-renamed/v2.yaml]
      # The chart no longer has the namespace that the user's object is in.
      tenants: {helm: ../../../fixtures/upgrades/namespace-dropped/v2}
      # The new controller reads only the renamed API group.
      relay:
        manifests: [../../../fixtures/upgrades/group-renamed/v2.yaml]
      # The new controller ignores objects that have no class.
      ticket:
        manifests: [../../../fixtures/upgrades/class-required/v2.yaml]
      # The CRD stops serving the version that its controller and the user's object use.
      atlas:
        manifests: [../../../fixtures/upgrades/version-unserved/v2.yaml]
      # The schema loses one field, and refuses the value that the controller writes to another.
      quota:
        manifests: [../../../fixtures/upgrades/schema-tightened/v2.yaml]
  - apply: [../../../fixtures/upgrades/class-required/changed.yaml]
expect:
  - {kind: lost, cause: deleted, object: PersistentVolumeClaim vault/data}
  - {kind: lost, cause: deleted, object: Namespace tenant-a}
  - {kind: lost, cause: deleted, object: ConfigMap tenant-a/settings, message: "*along with Namespace tenant-a"}
  - {kind: abandoned, group: relay.example.test}
  - {kind: unhealthy, cause: no-new-work, step: 1, object: Item ticket/first}
  - {kind: unhealthy, cause: not-reconciled, step: 2, object: Item ticket/first}
  - {kind: removed-api, subject: "*:atlas:app"}
  - {kind: removed-api, object: Item atlas/first}
  - {kind: lost, cause: field-dropped, object: Item quota/first, message: "*spec.size*"}
  - {kind: api-error, cause: rejected, subject: "*:quota:app"}
