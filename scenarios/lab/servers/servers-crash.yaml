apiVersion: rehearse/v1
kind: Scenario
name: servers-crash
description: Three upgrades after which a real server does not start.
timeout: 75s
stack:
  kubernetes: {version: 1.31, workers: 0}
  prometheus: {helm: {chart: ../../../fixtures/servers/prometheus, namespace: monitoring, values: {tag: 2.34.0}}}
  rolling: {helm: {chart: ../../../fixtures/servers/prometheus, namespace: rolling, values: {strategy: RollingUpdate}}}
  db: {helm: {chart: ../../../fixtures/servers/postgres, namespace: shop, values: {tag: "16.13"}}}
steps:
  - upgrade:
      # The configuration does not parse. The sidecar cannot reload it, and the next pod crashes.
      prometheus:
        helm:
          values: {tag: 2.34.0, extraConfig: "- {job_name: self, static_config: [{targets: ['127.0.0.1:9090']}]}"}
      # The new pod waits for the old one's lock, and the old pod for the new one to be Ready.
      rolling: {helm: {values: {tag: 2.34.0, strategy: RollingUpdate}}}
      # PostgreSQL 17 refuses the data folder of 16.
      db: {helm: {values: {tag: "17.10"}}}
expect:
  - {kind: unhealthy, cause: crashing, object: Deployment monitoring/prometheus}
  - {kind: lost, cause: two-writers, object: PersistentVolumeClaim rolling/rolling}
  - {kind: unhealthy, cause: crashing, object: StatefulSet shop/db}
