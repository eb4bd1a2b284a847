apiVersion: rehearse/v1
kind: Scenario
name: valkey-killed
description: >-
  Real Valkey is killed, twice. In one release the liveness probe ends it while it loads, and in the other it no
  longer fits its memory limit.
timeout: 75s
stack:
  kubernetes: 1.31
  probe: {helm: {chart: ../../../fixtures/servers/valkey, namespace: shop, values: {loadDelay: 50000}}}
  memory: {helm: {chart: ../../../fixtures/servers/valkey, namespace: shop, values: {valueBytes: 100000}}}
steps:
  - upgrade:
      probe: {helm: {values: {tag: 9.1.0, loadDelay: 50000, startupProbe: false}}}
      memory: {helm: {values: {tag: 9.1.0, valueBytes: 100000, memory: 64Mi}}}
expect:
  - {kind: unhealthy, object: StatefulSet shop/probe}
  - {kind: unhealthy, object: StatefulSet shop/memory}
