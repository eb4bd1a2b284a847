apiVersion: rehearse/v1
kind: Scenario
name: postgres-empty
description: >-
  Real PostgreSQL comes back Ready and empty, twice. In one release PGDATA moves, and in the other the StatefulSet is
  renamed.
timeout: 3m
stack:
  kubernetes: 1.31
  subdir: {helm: {chart: ../../../fixtures/servers/postgres, namespace: shop}}
  renamed: {helm: {chart: ../../../fixtures/servers/postgres, namespace: shop}}
steps:
  - upgrade:
      subdir: {helm: {values: {pgdata: /var/lib/postgresql/data/16/main}}}
      renamed: {helm: {values: {nameSuffix: -primary}}}
expect:
  - {kind: lost, cause: left-behind, object: PersistentVolumeClaim shop/data-subdir-0}
  - {kind: lost, cause: left-behind, object: PersistentVolumeClaim shop/data-renamed-0}
